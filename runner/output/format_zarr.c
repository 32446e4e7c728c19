#include "output/zarr.h"

#include "base/checked.h"
#include "base/json.h"

#include <stdlib.h>
#include <zstd.h>

/* These three decide where stored values lie, and never change. A chunk that gathers frames is
 * written again whenever they are shown, so it is smaller. */
#define LARGEST_CHUNK_BYTES (2 * MIB)
#define GATHERED_BYTES (512 * KIB)
#define MOST_GATHERED_FRAMES (16 * KIB)

#define STEPS_NAME "step"
#define COUNT_DIGITS 19
#define WIDEST_COUNT UINT64_C(1000000000000000000)
#define DUMP_FLAGS JSON_INDENT(2)

/* Chunks ------------------------------------------------------------------------------------- */

static const output_spec *contents_of(const output_spec *output, zarr_node which) {
    static const output_spec steps = {.name = STEPS_NAME, .scalar = SCALAR_LONG, .framed = true};
    return which == ZARR_STEPS ? &steps : output;
}

static uint32_t value_bytes_of(const output_spec *spec) {
    return scalar_bytes(spec->scalar) * (spec->is_complex ? 2 : 1);
}

zarr_array zarr_array_of(const output_spec *output, zarr_node which) {
    const output_spec *spec = contents_of(output, which);
    zarr_array z = {.name = spec->name,
                    .rank = spec->shape.rank - spec->is_complex + spec->framed,
                    .frame_bytes =
                        capped_mul(shape_count(&spec->shape), scalar_bytes(spec->scalar)),
                    .chunk_bytes = value_bytes_of(spec)};
    for (uint32_t axis = z.rank; axis-- > spec->framed;) {
        z.extent[axis] = spec->shape.extent[axis - spec->framed];
        uint64_t extent = max_u64(z.extent[axis], 1);
        uint64_t most = z.run_bytes > 0 ? 1 : LARGEST_CHUNK_BYTES / z.chunk_bytes;
        z.chunk[axis] = divide_up(extent, divide_up(extent, most));
        if (z.run_bytes == 0 && extent > most) {
            z.run_bytes = capped_mul(z.chunk_bytes, extent);
        }
        z.chunk_bytes *= z.chunk[axis];
    }
    if (spec->framed) {
        z.chunk[0] = clamp_u64(GATHERED_BYTES / z.chunk_bytes, 1, MOST_GATHERED_FRAMES);
        z.chunk_bytes *= z.chunk[0];
    }
    z.run_bytes = max_u64(z.run_bytes, z.chunk_bytes);
    return z;
}

static uint64_t chunks_in_run(const zarr_array *array) {
    return divide_up(array->run_bytes, array->chunk_bytes);
}

uint64_t zarr_chunk_value_bytes(const zarr_array *array, uint64_t index) {
    return min_u64(array->chunk_bytes,
                   array->run_bytes - index % chunks_in_run(array) * array->chunk_bytes);
}

uint64_t zarr_whole_chunks(const zarr_array *array, uint64_t size_bytes, uint64_t *rest_bytes) {
    uint64_t begun_bytes = size_bytes % array->run_bytes;
    *rest_bytes = begun_bytes % array->chunk_bytes;
    return size_bytes / array->run_bytes * chunks_in_run(array) + begun_bytes / array->chunk_bytes;
}

type_text zarr_chunk_key(const zarr_array *array, uint64_t index) {
    uint64_t indices[COUNT_OF(array->extent)];
    for (uint32_t axis = array->rank; axis-- > 1;) {
        uint64_t count = max_u64(divide_up(array->extent[axis], array->chunk[axis]), 1);
        indices[axis] = index % count;
        index /= count;
    }
    indices[0] = index;
    type_text key = {"c"};
    char *end = key.text + 1;
    for (uint32_t axis = 0; axis < array->rank; axis++) {
        end += sprintf(end, ".%" PRIu64, indices[axis]);
    }
    return key;
}

bool zarr_read_key(const char *name, uint64_t *first_index) {
    const char *at = name + 1;
    while (at[0] == '.' && strspn(at + 1, "0123456789") > 0) {
        at += 1 + strspn(at + 1, "0123456789");
    }
    *first_index = at > name + 1 ? strtoull(name + 2, NULL, 10) : 0;
    return name[0] == 'c' && at[0] == '\0';
}

/* Each file takes whole blocks and an entry of its folder, and is for a moment there twice. */
uint64_t zarr_disk_bytes(const output_spec *output, uint64_t frames) {
    enum { ENTRY_BYTES = 128 };
    uint64_t text_bytes = round_up(zarr_text_bytes(output, ZARR_GROUP), FILE_BLOCK_BYTES);
    uint64_t bytes = ZARR_NODE_COUNT * (FILE_BLOCK_BYTES + text_bytes) + text_bytes;
    for (zarr_node which = 0; which < zarr_array_count(output); which++) {
        zarr_array array = zarr_array_of(output, which);
        uint64_t rest_bytes = 0, value_bytes = capped_mul(frames, array.frame_bytes);
        uint64_t chunks = zarr_whole_chunks(&array, value_bytes, &rest_bytes) + 2;
        uint64_t each_bytes = round_up(ZSTD_compressBound(array.chunk_bytes), FILE_BLOCK_BYTES);
        bytes = capped_add(bytes, capped_mul(chunks, each_bytes + ENTRY_BYTES));
    }
    return bytes;
}

/* Metadata ----------------------------------------------------------------------------------- */

static json_t *type_json(const output_spec *spec) {
    const char *real = spec->is_complex ? "complex" : "float";
    const char *integer = scalar_is_signed(spec->scalar) ? "int" : "uint";
    return json_sprintf("%s%" PRIu32, scalar_is_real(spec->scalar) ? real : integer,
                        8 * value_bytes_of(spec));
}

static json_t *axis_name_json(const output_spec *spec, uint32_t axis) {
    return spec->meaning.axes != NULL ? json_safe_string(spec->meaning.axes[axis].name)
                                      : json_sprintf("dim_%" PRIu32, axis);
}

static void put_attribute(json_t *attributes, const char *axis, const char *what, json_t *value) {
    char key[LIMIT_NAME_BYTES + 32];
    snprintf(key, sizeof key, "%s_%s", axis, what);
    json_object_set_new(attributes, key, value);
}

/* They are flat, so that xarray can save them as netCDF. */
static json_t *attributes_json(const output_spec *spec) {
    const array_meaning *meaning = &spec->meaning;
    json_t *attributes = json_pack("{ss*}", "units", meaning->units);
    for (uint32_t i = 0; meaning->axes != NULL && i < spec->shape.rank - spec->is_complex; i++) {
        const axis_meaning *axis = &meaning->axes[i];
        if (axis->has_coordinates) {
            put_attribute(attributes, axis->name, "origin", json_real(axis->origin));
            put_attribute(attributes, axis->name, "spacing", json_real(axis->spacing));
        }
        if (axis->units != NULL) {
            put_attribute(attributes, axis->name, "units", json_safe_string(axis->units));
        }
    }
    return attributes;
}

static json_t *array_metadata(const output_spec *output, zarr_node which, uint64_t frames) {
    const output_spec *spec = contents_of(output, which);
    zarr_array array = zarr_array_of(output, which);
    json_t *extents = json_array(), *chunk = json_array(), *names = json_array();
    for (uint32_t axis = 0; axis < array.rank; axis++) {
        bool counts_frames = axis == 0 && spec->framed;
        json_array_append_new(extents, json_size(counts_frames ? frames : array.extent[axis]));
        json_array_append_new(chunk, json_size(array.chunk[axis]));
        json_array_append_new(names, counts_frames ? json_string(STEPS_NAME)
                                                   : axis_name_json(spec, axis - spec->framed));
    }
    /* clang-format off */
    return json_pack("{si ss so so s{ss s{so}} s{ss s{ss}} so s[{ss s{ss}} {ss s{si sb}}] so so}",
        "zarr_format", 3,
        "node_type", "array",
        "shape", extents,
        "data_type", type_json(spec),
        "chunk_grid", "name", "regular", "configuration", "chunk_shape", chunk,
        "chunk_key_encoding", "name", "default", "configuration", "separator", ".",
        "fill_value", spec->is_complex ? json_pack("[ii]", 0, 0) : json_integer(0),
        "codecs",
            "name", "bytes", "configuration", "endian", "little",
            "name", "zstd", "configuration", "level", ZARR_ZSTD_LEVEL, "checksum", true,
        "dimension_names", names,
        "attributes", attributes_json(spec));
    /* clang-format on */
}

json_t *zarr_metadata(const output_spec *output, zarr_node which, uint64_t frames) {
    if (which != ZARR_GROUP) {
        return array_metadata(output, which, frames);
    }
    json_t *arrays = json_object();
    for (which = 0; which < zarr_array_count(output); which++) {
        json_object_set_new(arrays, contents_of(output, which)->name,
                            array_metadata(output, which, frames));
    }
    return json_pack("{si ss s{} s{ss sb so}}", "zarr_format", 3, "node_type", "group",
                     "attributes", "consolidated_metadata", "kind", "inline", "must_understand",
                     false, "metadata", arrays);
}

static uint64_t dump(const output_spec *output, zarr_node which, uint64_t frames, char *out,
                     uint64_t room_bytes) {
    json_t *metadata = zarr_metadata(output, which, frames);
    uint64_t size_bytes = json_dumpb(metadata, out, room_bytes, DUMP_FLAGS);
    json_decref(metadata);
    return size_bytes;
}

uint64_t zarr_text_bytes(const output_spec *output, zarr_node which) {
    return dump(output, which, WIDEST_COUNT, NULL, 0) + 1;
}

/* The counts begin where the texts for two of them differ. */
zarr_text zarr_text_new(const output_spec *output, zarr_node which, arena *a) {
    zarr_text t = {.size_bytes = zarr_text_bytes(output, which)};
    arena scratch = {0};
    char *other = arena_alloc(&scratch, t.size_bytes, 1);
    t.bytes = arena_alloc(a, t.size_bytes, 1);
    dump(output, which, WIDEST_COUNT, t.bytes, t.size_bytes);
    dump(output, which, 2 * WIDEST_COUNT, other, t.size_bytes);
    for (uint64_t at = 0, found = 0; at < t.size_bytes && found < COUNT_OF(t.counts); at++) {
        if (t.bytes[at] != other[at]) {
            t.counts[found++] = t.bytes + at;
        }
    }
    t.bytes[t.size_bytes - 1] = '\n';
    arena_free(&scratch);
    return t;
}

void zarr_text_set_frames(const zarr_text *metadata, uint64_t frames) {
    char digits[COUNT_DIGITS + 2];
    sprintf(digits, "%*" PRIu64, COUNT_DIGITS, frames);
    for (size_t i = 0; i < COUNT_OF(metadata->counts) && metadata->counts[i] != NULL; i++) {
        memcpy(metadata->counts[i], digits, COUNT_DIGITS);
    }
}

/* The row of the table ------------------------------------------------------------------------ */

static bool check(const output_spec *output, error *err) {
    const char *name = output->name;
    bool is_taken = strcmp(name, STEPS_NAME) == 0 || strcmp(name, ZARR_METADATA) == 0;
    return (!is_taken && strncmp(name, "__", 2) != 0 && strchr(name, '\\') == NULL)
           || fail(err, ERROR_INPUT,
                   "in Zarr a name cannot be \"" STEPS_NAME "\" or \"" ZARR_METADATA
                   "\", begin with \"__\", or have a backslash; rename the output");
}

const output_format zarr_format = {
    .name = "zarr", .traits = FORMAT_IS_ZARR | FORMAT_HAS_COMPLEX, .check = check};
