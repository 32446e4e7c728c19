#include "store/zarr/zarr_files.h"

#include "base/checked.h"
#include "store/stored_file.h"

#include <zstd.h>

file_name zarr_folder_name(const output_spec *output, zarr_node which) {
    return which == ZARR_GROUP
               ? layout_name("%s.zarr", output->name)
               : layout_name("%s.zarr/%s", output->name, zarr_array_of(output, which).name);
}

file_name zarr_metadata_name(const output_spec *output, zarr_node which) {
    return layout_name("%s/" ZARR_METADATA, zarr_folder_name(output, which).text);
}

file_name zarr_chunk_name(const output_spec *output, zarr_node which, const zarr_array *array,
                          uint64_t index) {
    return layout_name("%s/%s", zarr_folder_name(output, which).text,
                       zarr_chunk_key(array, index).text);
}

bool zarr_check_folders(const file *folder, const output_spec *output, error *err) {
    bool ok = true;
    for (zarr_node which = ZARR_NODE_COUNT; ok && which-- > 0;) {
        ok = stored_check(folder, zarr_folder_name(output, which).text, STORED_FOLDER_OR_NOTHING, 0,
                          err);
    }
    return ok;
}

bool zarr_sync_folders(const file *folder, const output_spec *output, error *err) {
    bool ok = true;
    for (zarr_node which = 0; ok && which < ZARR_NODE_COUNT; which++) {
        ok = !zarr_has_node(output, which)
             || file_sync_folder_in(folder, zarr_folder_name(output, which).text, err);
    }
    return ok;
}

bool zarr_is_occupied(const file *folder, const output_spec *output, bool *occupied, error *err) {
    bool ok = true;
    *occupied = false;
    for (zarr_node which = ZARR_NODE_COUNT; ok && !*occupied && which-- > 0;) {
        file_name name = zarr_folder_name(output, which);
        file_facts facts;
        ok = file_look_in(folder, name.text, &facts, err);
        *occupied = facts.kind != FILE_ABSENT && facts.kind != FILE_FOLDER;
        for (file_listing l = {folder, .path = name.text};
             facts.kind == FILE_FOLDER && file_listing_next(&l, &ok, err);) {
            /* Version 2 has .zgroup and .zarray. */
            *occupied |= strcmp(l.name, ZARR_METADATA) == 0 || strncmp(l.name, ".z", 2) == 0
                         || zarr_read_key(l.name, &(uint64_t){0});
        }
    }
    return ok;
}

static bool remove_chunks(const file *folder, const char *within, uint64_t first_index,
                          error *err) {
    bool ok = true;
    for (file_listing l = {folder, .path = within}; file_listing_next(&l, &ok, err);) {
        uint64_t index = 0;
        ok = !zarr_read_key(l.name, &index) || index < first_index
             || file_remove_in(folder, path_format("%s/%s", within, l.name).text, err);
    }
    return ok;
}

bool zarr_cut(const file *folder, const output_spec *output, uint64_t frames, error *err) {
    bool ok = true;
    for (zarr_node which = 0; ok && which < ZARR_MOST_ARRAYS; which++) {
        ok = remove_chunks(folder, zarr_folder_name(output, which).text,
                           divide_up(frames, zarr_array_of(output, which).chunk[0]), err);
    }
    return ok;
}

/* A reader takes a missing chunk for zeros, so the metadata is durably gone first. */
static bool remove_node(const file *folder, const output_spec *output, zarr_node which,
                        error *err) {
    file_name name = zarr_folder_name(output, which);
    file_facts facts;
    if (!file_look_in(folder, name.text, &facts, err)) {
        return false;
    }
    if (facts.kind != FILE_FOLDER) {
        return facts.kind != FILE_LINK || file_remove_in(folder, name.text, err);
    }
    bool ok = file_remove_in(folder, zarr_metadata_name(output, which).text, err)
              && file_sync_folder_in(folder, name.text, err)
              && (which == ZARR_GROUP ? remove_node(folder, output, ZARR_VALUES, err)
                                            && remove_node(folder, output, ZARR_STEPS, err)
                                      : remove_chunks(folder, name.text, 0, err))
              && file_sync_folder_in(folder, name.text, err);
    file_remove_if_empty_in(folder, name.text);
    return ok;
}

bool zarr_remove(const file *folder, const output_spec *output, error *err) {
    return remove_node(folder, output, ZARR_GROUP, err);
}

static bool is_stale(const file *folder, const output_spec *output, zarr_node which,
                     const stored_progress *done, arena *a, zarr_text *wanted) {
    const output_progress *recorded = progress_find(done, output->name);
    if (!output_has(output, FORMAT_IS_ZARR) || !zarr_has_node(output, which) || recorded == NULL) {
        return false;
    }
    *wanted = zarr_text_new(output, which, a);
    zarr_text_set_frames(wanted, recorded->frames);
    char *bytes = NULL;
    uint64_t size_bytes = 0;
    error ignored;
    return !file_read_all_in(folder, zarr_metadata_name(output, which).text, wanted->size_bytes, a,
                             &bytes, &size_bytes, &ignored)
           || size_bytes != wanted->size_bytes || memcmp(bytes, wanted->bytes, size_bytes) != 0;
}

bool zarr_is_labelled(const file *folder, output_list outputs, const stored_progress *done) {
    arena a = {0};
    bool is_labelled = true;
    for (const output_spec *o = outputs.items; o < outputs.items + outputs.count; o++) {
        for (zarr_node which = 0; is_labelled && which < ZARR_NODE_COUNT; which++) {
            is_labelled = !is_stale(folder, o, which, done, &a, &(zarr_text){0});
        }
    }
    arena_free(&a);
    return is_labelled;
}

bool zarr_relabel(const file *folder, output_list outputs, const stored_progress *done,
                  error *err) {
    arena a = {0};
    bool ok = true;
    for (const output_spec *o = outputs.items; o < outputs.items + outputs.count; o++) {
        for (zarr_node which = 0; ok && which < ZARR_NODE_COUNT; which++) {
            zarr_text wanted;
            ok = !is_stale(folder, o, which, done, &a, &wanted)
                 || (zarr_check_folders(folder, o, err)
                     && file_replace_in(folder, LAYOUT_FRAME_DRAFT, wanted.bytes, wanted.size_bytes,
                                        FILE_DURABLE, err)
                     && file_rename_in(folder, LAYOUT_FRAME_DRAFT,
                                       zarr_metadata_name(o, which).text, err)
                     && file_sync_folder_in(folder, zarr_folder_name(o, which).text, err));
        }
    }
    arena_free(&a);
    return ok;
}

bool zarr_read_chunk(const file *folder, const char *name, uint64_t chunk_bytes, void *values,
                     uint64_t *file_bytes, error *err) {
    arena a = {0};
    file f = {0};
    bool ok = stored_open(&f, folder, name, 0, file_bytes, err);
    uint64_t packed_bytes = ok ? min_u64(*file_bytes, ZSTD_compressBound(chunk_bytes) + 1) : 0;
    void *packed = arena_alloc(&a, packed_bytes, 1);
    ok = ok && file_read_at(&f, packed, packed_bytes, 0, err)
         && (ZSTD_decompress(values, chunk_bytes, packed, packed_bytes) == chunk_bytes
             || fail(err, ERROR_INPUT, "%s is damaged: it does not unpack to what it held",
                     file_path(&f).text));
    file_close(&f);
    arena_free(&a);
    return ok;
}
