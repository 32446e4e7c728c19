#include "store/zarr/zarr_writer.h"

#include "base/units.h"
#include "store/stored_file.h"
#include "store/zarr/compressors.h"
#include "store/zarr/zarr_files.h"

/* A resume unpacks one chunk of gathered frames: its file, and zstd's context. */
#define RESUMING_BYTES (768 * KIB)

struct zarr_writer {
    const file *folder;
    series_writer *files;
    compressors *compressors;
};

typedef struct {
    zarr_array shape;
    uint64_t index; /* of the chunk that is filling */
    unsigned char *gathered;
    uint64_t gathered_bytes;
    uint64_t stored_bytes; /* of those, in its file */
} growing_array;

struct zarr_output {
    zarr_writer *writer;
    output_progress *at;
    growing_array arrays[ZARR_MOST_ARRAYS];
    zarr_text metadata[ZARR_NODE_COUNT];
    bool has_folders;
};

/* 0 with no Zarr output. */
static uint64_t largest_chunk_bytes(const output_spec *outputs, uint32_t output_count) {
    uint64_t most = 0;
    for (const output_spec *o = outputs; o < outputs + output_count; o++) {
        for (zarr_node which = 0; output_has(o, FORMAT_IS_ZARR) && which < zarr_array_count(o);
             which++) {
            most = max_u64(most, zarr_array_of(o, which).chunk_bytes);
        }
    }
    return most;
}

static uint64_t output_memory_bytes(const output_spec *output) {
    uint64_t bytes = sizeof(zarr_output) + ZARR_NODE_COUNT * zarr_text_bytes(output, ZARR_GROUP);
    for (zarr_node which = 0; which < zarr_array_count(output); which++) {
        bytes += zarr_array_of(output, which).chunk_bytes;
    }
    return bytes;
}

uint64_t zarr_writer_memory_bytes(const output_spec *outputs, uint32_t output_count) {
    uint64_t chunk_bytes = largest_chunk_bytes(outputs, output_count);
    if (chunk_bytes == 0) {
        return 0;
    }
    uint64_t bytes = sizeof(zarr_writer) + RESUMING_BYTES + compressors_memory_bytes(chunk_bytes);
    for (uint32_t i = 0; i < output_count; i++) {
        bytes += output_has(&outputs[i], FORMAT_IS_ZARR) ? output_memory_bytes(&outputs[i]) : 0;
    }
    return bytes;
}

zarr_writer *zarr_writer_new(const file *folder, series_writer *files, const output_spec *outputs,
                             uint32_t output_count, arena *a) {
    uint64_t chunk_bytes = largest_chunk_bytes(outputs, output_count);
    if (chunk_bytes == 0) {
        return NULL;
    }
    zarr_writer *w = ARENA_NEW(a, zarr_writer);
    *w = (zarr_writer){folder, files, compressors_new(chunk_bytes, a)};
    return w;
}

zarr_output *zarr_output_new(zarr_writer *w, output_progress *at, arena *a) {
    zarr_output *z = ARENA_NEW(a, zarr_output);
    *z = (zarr_output){.writer = w, .at = at};
    for (zarr_node which = 0; which < zarr_array_count(&at->spec); which++) {
        z->arrays[which].shape = zarr_array_of(&at->spec, which);
        z->arrays[which].gathered = arena_alloc(a, z->arrays[which].shape.chunk_bytes, 1);
    }
    for (zarr_node which = 0; which < ZARR_NODE_COUNT; which++) {
        z->metadata[which] = zarr_text_new(&at->spec, which, a);
    }
    return z;
}

void zarr_writer_close(zarr_writer *w) {
    if (w != NULL) {
        compressors_stop(w->compressors);
    }
}

/* Writing ------------------------------------------------------------------------------------ */

static bool store_oldest(const zarr_writer *w, error *err) {
    const compressed_chunk *chunk = compressors_take(w->compressors, err);
    if (chunk == NULL) {
        return false;
    }
    const chunk_order *order = &chunk->order;
    if (order->sum_bytes != NULL) {
        *order->sum_bytes += chunk->size_bytes;
    }
    stream *draft = series_draft(w->files, w->folder, order->name);
    return stream_append(draft, chunk->bytes, chunk->size_bytes, err)
           && (order->replaces ? series_show_synced(w->files, err)
                               : series_show(w->files, order->output_name, err));
}

static bool send_chunk(zarr_output *z, zarr_node which, const void *values, bool is_whole,
                       error *err) {
    const zarr_writer *w = z->writer;
    const growing_array *a = &z->arrays[which];
    if (compressors_are_full(w->compressors) && !store_oldest(w, err)) {
        return false;
    }
    chunk_order order = {zarr_chunk_name(&z->at->spec, which, &a->shape, a->index),
                         z->at->spec.name, .replaces = a->stored_bytes > 0,
                         .sum_bytes = is_whole ? &z->at->series_bytes : NULL};
    compressors_give(w->compressors, &order, values, a->gathered_bytes, a->shape.chunk_bytes);
    return true;
}

static bool append(zarr_output *z, zarr_node which, const unsigned char *bytes, uint64_t size_bytes,
                   error *err) {
    growing_array *a = &z->arrays[which];
    checksum_mark *mark = &z->at->arrays[which];
    mark->size_bytes += size_bytes;
    for (uint64_t done = 0, taken = 0; done < size_bytes; done += taken) {
        uint64_t whole_bytes = zarr_chunk_value_bytes(&a->shape, a->index);
        const unsigned char *values = bytes + done;
        taken = min_u64(size_bytes - done, whole_bytes - a->gathered_bytes);
        if (taken < whole_bytes) {
            memcpy(a->gathered + a->gathered_bytes, values, taken);
            values = a->gathered;
        }
        a->gathered_bytes += taken;
        if (a->gathered_bytes == whole_bytes) {
            if (!send_chunk(z, which, values, true, err)) {
                return false;
            }
            mark->chain = checksum_chain(mark->chain, values, whole_bytes);
            a->index++;
            a->gathered_bytes = a->stored_bytes = 0;
        }
    }
    return true;
}

static bool make_folders(zarr_output *z, error *err) {
    const output_spec *spec = &z->at->spec;
    bool ok = true;
    for (zarr_node which = 0; ok && !z->has_folders && which < zarr_array_count(spec); which++) {
        ok = file_make_folders_in(z->writer->folder, zarr_folder_name(spec, which).text, err);
    }
    z->has_folders = true;
    return ok;
}

bool zarr_write(zarr_output *z, const frame_part *part, error *err) {
    bool begins_frame = z->at->spec.framed && part->offset_bytes == 0;
    return make_folders(z, err)
           && (!begins_frame
               || append(z, ZARR_STEPS, (const void *)&part->step, sizeof part->step, err))
           && append(z, ZARR_VALUES, part->bytes, part->size_bytes, err);
}

/* Showing ------------------------------------------------------------------------------------ */

/* The beginning of a frame that is larger than a chunk can wait: no checkpoint falls within it. */
static bool store_gathered(zarr_output *z, bool even_if_stored, error *err) {
    const zarr_writer *w = z->writer;
    bool ok = true;
    for (zarr_node which = 0; ok && which < zarr_array_count(&z->at->spec); which++) {
        growing_array *a = &z->arrays[which];
        checksum_mark *mark = &z->at->arrays[which];
        mark->value = checksum_chain(mark->chain, a->gathered, a->gathered_bytes);
        if (a->gathered_bytes > (even_if_stored ? 0 : a->stored_bytes)
            && a->gathered_bytes >= a->shape.frame_bytes) {
            ok = send_chunk(z, which, a->gathered, false, err);
            a->stored_bytes = a->gathered_bytes;
        }
    }
    while (ok && !compressors_are_idle(w->compressors)) {
        ok = store_oldest(w, err);
    }
    return ok && series_writer_sync(w->files, err)
           && zarr_sync_folders(w->folder, &z->at->spec, err);
}

static bool count_frames(const zarr_output *z, error *err) {
    const zarr_writer *w = z->writer;
    bool ok = true;
    for (zarr_node which = 0; ok && which < ZARR_NODE_COUNT; which++) {
        if (zarr_has_node(&z->at->spec, which)) {
            const zarr_text *metadata = &z->metadata[which];
            zarr_text_set_frames(metadata, z->at->frames);
            stream *draft =
                series_draft(w->files, w->folder, zarr_metadata_name(&z->at->spec, which));
            ok = stream_append(draft, metadata->bytes, metadata->size_bytes, err)
                 && series_show_synced(w->files, err);
        }
    }
    return ok;
}

bool zarr_show(zarr_output *z, error *err) {
    return make_folders(z, err) && store_gathered(z, false, err) && count_frames(z, err);
}

/* Resuming ----------------------------------------------------------------------------------- */

/* Adds the sizes of the whole chunks to `sum_bytes`. */
static bool reopen_array(zarr_output *z, zarr_node which, uint64_t *sum_bytes, error *err) {
    const file *folder = z->writer->folder;
    growing_array *a = &z->arrays[which];
    const checksum_mark *mark = &z->at->arrays[which];
    a->index = zarr_whole_chunks(&a->shape, mark->size_bytes, &a->gathered_bytes);
    a->stored_bytes = a->gathered_bytes;
    bool ok = mark->size_bytes == z->at->frames * a->shape.frame_bytes
              || fail(err, ERROR_INPUT, "output \"%s\" is not recorded as this job has it",
                      z->at->spec.name);
    for (uint64_t index = 0; ok && index < a->index; index++) {
        file_name name = zarr_chunk_name(&z->at->spec, which, &a->shape, index);
        file f = {0};
        uint64_t file_bytes = 0;
        ok = stored_open(&f, folder, name.text, 0, &file_bytes, err);
        *sum_bytes += file_bytes;
        file_close(&f);
    }
    if (!ok || a->gathered_bytes == 0) {
        return ok;
    }
    file_name name = zarr_chunk_name(&z->at->spec, which, &a->shape, a->index);
    return zarr_read_chunk(folder, name.text, a->shape.chunk_bytes, a->gathered, &(uint64_t){0},
                           err)
           && (checksum_chain(mark->chain, a->gathered, a->gathered_bytes) == mark->value
               || fail(err, ERROR_INPUT, "%s is damaged: its contents do not match their checksum",
                       file_path_in(folder, name.text).text));
}

bool zarr_reopen(zarr_output *z, error *err) {
    const file *folder = z->writer->folder;
    const output_spec *spec = &z->at->spec;
    uint64_t sum_bytes = 0;
    bool ok = zarr_check_folders(folder, spec, err);
    for (zarr_node which = 0; ok && which < zarr_array_count(spec); which++) {
        ok = reopen_array(z, which, &sum_bytes, err);
    }
    return ok
           && (sum_bytes == z->at->series_bytes
               || fail(err, ERROR_INPUT, "the chunks in %s take %s bytes, and %s were recorded",
                       file_path_in(folder, zarr_folder_name(spec, ZARR_GROUP).text).text,
                       format_count(sum_bytes).text, format_count(z->at->series_bytes).text));
}

bool zarr_cut_back(zarr_output *z, error *err) {
    const file *folder = z->writer->folder;
    const output_spec *spec = &z->at->spec;
    if (!compressors_start(z->writer->compressors, err) || !zarr_check_folders(folder, spec, err)) {
        return false;
    }
    if (z->at->frames == 0) {
        return zarr_remove(folder, spec, err);
    }
    return make_folders(z, err) && count_frames(z, err) && zarr_sync_folders(folder, spec, err)
           && zarr_cut(folder, spec, z->at->frames, err) && store_gathered(z, true, err);
}
