#include "store/data.h"

#include "base/checked.h"
#include "base/units.h"
#include "store/data_fit.h"
#include "store/data_kind.h"
#include "store/data_npy.h"
#include "store/data_raw.h"
#include "store/data_table.h"

#include <string.h>

struct data_reader {
    data_file input;
    array_reader *array; /* one of these two */
    table_reader *table;
    element_type type;
    uint32_t file_lanes;   /* scalars of the file to an element */
    uint64_t first_scalar; /* of the chosen frame */
    uint64_t count, next;  /* elements */
    table_doubts doubts;
};

/* Opening -------------------------------------------------------------------------------------- */

static data_description description_of(const array_layout *layout) {
    return (data_description){.known = true,
                              .is_complex = layout->is_complex,
                              .scalar = layout->scalar,
                              .shape = layout->shape};
}

static bool open_values(data_reader *r, const data_request *request, arena *a,
                        data_description *found, error *err) {
    data_kind kind = KIND_RAW;
    bool is_raw_output = request->written_as != NULL && request->written_as->format == FORMAT_RAW;
    if (!is_raw_output && !data_find_kind(&r->input, &kind, err)) {
        return false;
    }
    r->file_lanes = kind == KIND_RAW ? data_raw_lanes(request) : request->type.lanes;
    if (kind == KIND_TABLE) {
        return table_reader_open(&r->input, request->type.scalar, a, &r->table, found, err);
    }
    array_layout layout = {0};
    if (!(kind == KIND_NPY ? data_npy_layout(&r->input, &layout, err)
                           : data_raw_layout(request, &r->input, &layout, err))) {
        return false;
    }
    *found = description_of(&layout);
    r->array = array_reader_new(&r->input, &layout, request->type.scalar, a);
    return true;
}

/* Takes the first axis off the description. */
static bool choose_frame(data_reader *r, const data_request *request, data_description *found,
                         error *err) {
    shape *s = &found->shape;
    uint64_t frames = s->rank > 0 ? s->extent[0] : 0;
    uint64_t frame = (uint64_t)request->frame + (request->frame < 0 ? frames : 0);
    if (frame >= frames) {
        return fail_in_file(err, request->path,
                            "there is no frame %" PRId64 ": the file has %s frame%s, counted from "
                            "0, or from -1 for the last",
                            request->frame, format_count(frames).text, plural(frames));
    }
    s->rank--;
    memmove(s->extent, s->extent + 1, s->rank * sizeof *s->extent);
    found->is_table = false;
    r->first_scalar = frame * shape_count(s);
    return true;
}

static bool check_output_format(const data_request *request, error *err) {
    const output_spec *spec = request->written_as;
    if (spec == NULL) {
        return true;
    }
    if (spec->format != FORMAT_NPY && spec->format != FORMAT_RAW) {
        return fail(err, ERROR_INPUT,
                    "output \"%s\" cannot be read by a job: give it the format npy or raw",
                    spec->name);
    }
    return spec->framed || !request->has_frame
           || fail(err, ERROR_INPUT, "output \"%s\" is one array, with no frames: remove `frame`",
                   spec->name);
}

bool data_reader_open(const data_request *request, arena *a, data_reader **out, error *err) {
    data_reader *r = ARENA_NEW(a, data_reader);
    r->type = request->type;
    if (!check_output_format(request, err)
        || !data_file_open(arena_string(a, request->path), &r->input, err)) {
        return false;
    }
    data_description found;
    if (!open_values(r, request, a, &found, err)
        || (request->has_frame && !choose_frame(r, request, &found, err))
        || !data_fit(request, &found, r->file_lanes, err)) {
        data_reader_close(r);
        return false;
    }
    r->count = shape_count(&found.shape) / r->file_lanes;
    r->doubts = found.doubts;
    *out = r;
    return true;
}

void data_reader_close(data_reader *reader) {
    if (reader != NULL) {
        data_file_close(&reader->input);
    }
}

/* Reading -------------------------------------------------------------------------------------- */

uint64_t data_reader_count(const data_reader *reader) {
    return reader->count;
}

static bool check_inside(const data_reader *r, uint64_t first, uint64_t count, error *err) {
    return capped_add(first, count) <= r->count
           || fail_in_file(err, r->input.path, "the file ends after %s element%s",
                           format_count(r->count).text, plural(r->count));
}

bool data_reader_seek(data_reader *reader, uint64_t element, error *err) {
    if (!check_inside(reader, element, 0, err)) {
        return false;
    }
    reader->next = element;
    return true;
}

/* From the back, so that it can be done in place. */
static void pad_three_vectors(uint8_t *elements, uint64_t count, uint64_t lane_bytes) {
    for (uint64_t i = count; i-- > 0;) {
        memmove(elements + 4 * i * lane_bytes, elements + 3 * i * lane_bytes, 3 * lane_bytes);
        memset(elements + (4 * i + 3) * lane_bytes, 0, lane_bytes);
    }
}

bool data_reader_read(data_reader *reader, void *out, uint64_t elements, error *err) {
    uint64_t first = reader->first_scalar + reader->next * reader->file_lanes;
    uint64_t count = elements * reader->file_lanes;
    if (!check_inside(reader, reader->next, elements, err)
        || !(reader->table != NULL ? table_read(reader->table, first, count, out, err)
                                   : array_read(reader->array, first, count, out, err))) {
        return false;
    }
    if (reader->file_lanes == 3) {
        pad_three_vectors(out, elements, scalar_bytes(reader->type.scalar));
    }
    reader->next += elements;
    return true;
}

/* Before a job runs ---------------------------------------------------------------------------- */

static bool describe(const data_file *input, arena *a, data_description *out, error *err) {
    data_kind kind = KIND_RAW;
    if (!data_find_kind(input, &kind, err)) {
        return false;
    }
    *out = (data_description){0};
    if (kind == KIND_TABLE) {
        table_reader *table = NULL;
        return table_reader_open(input, SCALAR_DOUBLE, a, &table, out, err);
    }
    if (kind == KIND_NPY) {
        array_layout layout;
        if (!data_npy_layout(input, &layout, err)) {
            return false;
        }
        *out = description_of(&layout);
    }
    return true;
}

bool data_probe(const char *path, data_description *out, error *err) {
    data_file input;
    if (!data_file_open(path, &input, err)) {
        return false;
    }
    arena scratch = {0};
    bool described = describe(&input, &scratch, out, err);
    arena_free(&scratch);
    data_file_close(&input);
    return described;
}

bool data_check(const data_request *request, table_doubts *doubts, error *err) {
    arena scratch = {0};
    data_reader *r = NULL;
    bool sound = data_reader_open(request, &scratch, &r, err)
                 && (r->array == NULL
                     || array_check(r->array, r->first_scalar, r->count * r->file_lanes, err));
    *doubts = sound ? r->doubts : (table_doubts){0};
    data_reader_close(r);
    arena_free(&scratch);
    return sound;
}

void data_warn(const char *path, table_doubts doubts, const logger *log) {
    if (doubts.numbers_columns) {
        log_warning(log,
                    "%s:%" PRIu32
                    ": this line is read as a row, but it counts the columns from 0, as "
                    "a header from pandas does\n  If it is a header, start it with #, or save with "
                    "header=False. If it is a row, put the columns' names above it.",
                    path, doubts.header_line);
    }
    if (doubts.seems_split) {
        log_warning(
            log,
            "%s: it is read as several columns, but each row could be one number with a "
            "decimal comma or thousands separators\n  If so, save it with decimal points and "
            "no such separators. If not, name every column.",
            path);
    }
    if (doubts.numbers_rows) {
        log_warning(
            log,
            "%s: the first column is read as values, but it counts the rows, and the header is "
            "one name short\n  Name it, or save the table without it (index=False in pandas, "
            "row.names=FALSE in R).",
            path);
    }
}

bool data_check_planned(const data_request *request, error *err) {
    const output_spec *spec = request->written_as;
    if (!check_output_format(request, err)) {
        return false;
    }
    if (spec->framed && !request->has_frame) {
        return true; /* only the run will tell how many frames there are */
    }
    data_description planned = {.known = true, .scalar = spec->scalar, .shape = spec->shape};
    return data_fit(request, &planned, data_raw_lanes(request), err);
}

bool data_digest(const char *path, digest *out, error *err) {
    const uint64_t block_bytes = 256 * KIB; /* stored identities depend on it */
    data_file input;
    if (!data_file_open(path, &input, err)) {
        return false;
    }
    arena scratch = {0};
    void *block = arena_alloc(&scratch, min_u64(block_bytes, input.size_bytes), 1);
    bool sound = true;
    *out = (digest){0};
    for (uint64_t at = 0; sound && at < input.size_bytes; at += block_bytes) {
        uint64_t length = min_u64(block_bytes, input.size_bytes - at);
        sound = data_file_stream(&input, at, block, length, err);
        *out = digest_add(*out, block, length);
    }
    arena_free(&scratch);
    data_file_close(&input);
    return sound;
}
