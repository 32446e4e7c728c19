#include "store/zarr/zarr_verify.h"

#include "base/json.h"
#include "store/stored_file.h"
#include "store/zarr/zarr_files.h"

#define LARGEST_METADATA_BYTES (4 * LIMIT_JOB_FILE_BYTES)

typedef struct {
    const file *folder;
    const output_progress *recorded;
    bool is_done;
    zarr_tally *tally;
    void *context;
} check;

static bool is_zeros(const unsigned char *bytes, uint64_t size_bytes) {
    return size_bytes == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size_bytes - 1) == 0);
}

/* zstd's own checksum finds a damaged chunk, and the record's one that is in the wrong place. */
static bool verify_chunks(const check *c, zarr_node which, arena *a, error *err) {
    const output_spec *spec = &c->recorded->spec;
    checksum_mark mark = c->recorded->arrays[which];
    zarr_array array = zarr_array_of(spec, which);
    unsigned char *values = arena_alloc(a, array.chunk_bytes, 1);
    uint64_t rest_bytes = 0, sum = 0;
    uint64_t whole = zarr_whole_chunks(&array, mark.size_bytes, &rest_bytes);
    bool all_are_sound = true;
    for (uint64_t index = 0; index < whole + (rest_bytes > 0); index++) {
        file_name name = zarr_chunk_name(spec, which, &array, index);
        uint64_t value_bytes = index < whole ? zarr_chunk_value_bytes(&array, index) : rest_bytes;
        uint64_t file_bytes = 0;
        bool is_sound =
            zarr_read_chunk(c->folder, name.text, array.chunk_bytes, values, &file_bytes, err)
            && (!c->is_done || is_zeros(values + value_bytes, array.chunk_bytes - value_bytes)
                || fail(err, ERROR_INPUT, "%s holds more than was recorded",
                        file_path_in(c->folder, name.text).text));
        sum = checksum_chain(sum, values, value_bytes);
        all_are_sound &= is_sound;
        if (!c->tally(c->context, is_sound, file_bytes, err)) {
            return false;
        }
    }
    if (!all_are_sound || (rest_bytes > 0 ? sum : checksum_chain(sum, values, 0)) == mark.value) {
        return true;
    }
    error_set(err, ERROR_INPUT, "%s is damaged: its values do not match their checksum",
              file_path_in(c->folder, zarr_folder_name(spec, which).text).text);
    return c->tally(c->context, false, 0, err);
}

static json_t *copies_in(const json_t *group) {
    return json_object_get(json_object_get(group, "consolidated_metadata"), "metadata");
}

/* No record holds the labels, which may change. Nor does any hold the count of a running job. */
static void take_unrecorded(const check *c, json_t *expected, const json_t *stored) {
    json_object_set(expected, "attributes", json_object_get(stored, "attributes"));
    json_object_set(expected, "dimension_names", json_object_get(stored, "dimension_names"));
    if (!c->is_done && c->recorded->spec.framed) {
        json_array_set(json_object_get(expected, "shape"), 0,
                       json_array_get(json_object_get(stored, "shape"), 0));
    }
}

/* The two copies of a finished array's labels check each other. */
static bool is_as_expected(const check *c, zarr_node which, const json_t *stored,
                           const json_t *group) {
    const output_spec *spec = &c->recorded->spec;
    json_t *expected = zarr_metadata(spec, which, c->recorded->frames);
    const json_t *copy = json_object_get(copies_in(group), zarr_array_of(spec, which).name);
    if (which != ZARR_GROUP) {
        take_unrecorded(c, expected, c->is_done && copy != NULL ? copy : stored);
    }
    for (zarr_node each = 0; which == ZARR_GROUP && each < zarr_array_count(spec); each++) {
        const char *name = zarr_array_of(spec, each).name;
        take_unrecorded(c, json_object_get(copies_in(expected), name),
                        json_object_get(copies_in(stored), name));
    }
    bool is_equal = json_equal(expected, stored);
    json_decref(expected);
    return is_equal;
}

static bool verify_metadata(const check *c, error *err) {
    const output_spec *spec = &c->recorded->spec;
    json_t *group = NULL; /* if it is sound */
    bool ok = true;
    for (zarr_node which = ZARR_NODE_COUNT; ok && which-- > 0;) {
        if (!zarr_has_node(spec, which)) {
            continue;
        }
        file_name name = zarr_metadata_name(spec, which);
        json_t *stored = json_from_file(c->folder, name.text, LARGEST_METADATA_BYTES);
        file f = {0};
        uint64_t file_bytes = 0;
        bool is_sound =
            stored_open(&f, c->folder, name.text, 0, &file_bytes, err)
            && (is_as_expected(c, which, stored, group)
                || fail(err, ERROR_INPUT, "%s has changed; the next run of the job writes it again",
                        file_path(&f).text));
        file_close(&f);
        group = which == ZARR_GROUP && is_sound ? json_incref(stored) : group;
        json_decref(stored);
        ok = c->tally(c->context, is_sound, file_bytes, err);
    }
    json_decref(group);
    return ok;
}

bool zarr_verify(const file *folder, const output_progress *recorded, bool is_done,
                 zarr_tally *tally, void *context, error *err) {
    check c = {folder, recorded, is_done, tally, context};
    file_name name = zarr_folder_name(&recorded->spec, ZARR_GROUP);
    if (!file_exists_in(folder, name.text)) {
        error_set(err, ERROR_INPUT, "%s is missing", file_path_in(folder, name.text).text);
        return tally(context, false, 0, err);
    }
    arena a = {0};
    bool ok = verify_metadata(&c, err);
    for (zarr_node which = 0; ok && which < zarr_array_count(&recorded->spec); which++) {
        ok = verify_chunks(&c, which, &a, err);
    }
    arena_free(&a);
    return ok;
}
