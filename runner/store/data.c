#include "store/data.h"

#include "base/checked.h"
#include "base/units.h"
#include "store/data_fit.h"
#include "store/data_npy.h"
#include "store/data_table.h"

#include <string.h>
#include <strings.h>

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

/* What kind of file ---------------------------------------------------------------------------- */

typedef enum { KIND_NPY, KIND_TABLE, KIND_RAW } data_kind;

enum { SIGNATURE_BYTES = 8 };

static bool has_suffix(const char *path, const char *suffix) {
    size_t length = strlen(path);
    return length >= strlen(suffix) && strcasecmp(path + length - strlen(suffix), suffix) == 0;
}

static bool begins_with(const char *bytes, const char *signature) {
    return strncmp(bytes, signature, strlen(signature)) == 0;
}

static bool refuse_foreign_format(const char *path, const char *first_bytes, error *err) {
    static const struct {
        const char *signature, *suffix, *message;
    } formats[] = {
        {"PK\3\4", ".xlsx", "a workbook. Save the sheet as CSV"},
        {"PK\3\4", ".ods", "a workbook. Save the sheet as CSV"},
        {"\xD0\xCF\x11\xE0", "", "a workbook. Save the sheet as CSV"},
        {"PK\3\4", "",
         "a .npz or zip archive, which holds several files. Unzip it and name one of them, or save "
         "the array with np.save"},
        {"\x1F\x8B", "", "compressed with gzip. Unpack it with gunzip"},
        {"\x89HDF", "", "an HDF5 file. Save the data set with np.save"},
        {"\x89PNG", "", "a picture. Save its pixels with np.save"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (begins_with(first_bytes, formats[i].signature) && has_suffix(path, formats[i].suffix)) {
            return fail_in_file(err, path, "this is %s", formats[i].message);
        }
    }
    return true;
}

static bool find_kind(const data_file *input, data_kind *kind, error *err) {
    const char *path = input->path;
    char first[SIGNATURE_BYTES + 1] = {0};
    if (!data_file_read(input, 0, first, min_u64(SIGNATURE_BYTES, input->size_bytes), err)) {
        return false;
    }
    if (begins_with(first, NPY_MAGIC)) {
        *kind = KIND_NPY;
        return true;
    }
    if (has_suffix(path, ".bin") || has_suffix(path, ".raw")) {
        *kind = KIND_RAW;
        return true;
    }
    *kind = KIND_TABLE;
    if (!refuse_foreign_format(path, first, err)) {
        return false;
    }
    if (has_suffix(path, ".npy")) {
        return fail_in_file(err, path,
                            "this is not a .npy file: %s. Write it with np.save; bytes from "
                            "tofile go in a file whose name ends with .bin",
                            input->size_bytes == 0 ? "it is empty" : "it lacks NumPy's header");
    }
    return has_suffix(path, ".csv") || has_suffix(path, ".tsv") || has_suffix(path, ".txt")
           || has_suffix(path, ".dat")
           || fail_in_file(err, path,
                           "the name does not say what the file holds. End it with .npy; with "
                           ".csv, .tsv, .txt or .dat for text; or with .bin or .raw for bytes");
}

/* Raw files, which say nothing of themselves --------------------------------------------------- */

static shape stacked(uint64_t frames, const shape *frame) {
    shape s = {.rank = 1, .extent = {frames}};
    /* Where there is no room for another axis, the last two become one. */
    for (uint32_t axis = 0; axis < frame->rank; axis++) {
        if (s.rank < SHAPE_MAX_AXES) {
            s.extent[s.rank++] = frame->extent[axis];
        } else {
            s.extent[s.rank - 1] *= frame->extent[axis];
        }
    }
    return s;
}

/* A raw file has a three-vector's fourth lane, unless an output's slice cut it off. */
static uint32_t raw_lanes(const data_request *request) {
    const output_spec *spec = request->written_as;
    bool is_padded = spec == NULL
                     || (spec->format == FORMAT_RAW && spec->shape.rank > 0
                         && spec->shape.extent[spec->shape.rank - 1] == 4);
    return is_padded ? element_stored_lanes(request->type) : request->type.lanes;
}

static bool raw_layout(const data_request *request, const data_file *input, array_layout *layout,
                       error *err) {
    const output_spec *spec = request->written_as;
    uint64_t scalars = capped_mul(shape_count(&request->shape), raw_lanes(request));
    shape piece = spec != NULL ? spec->shape : (shape){1, {scalars}};
    layout->scalar = spec != NULL ? spec->scalar : request->type.scalar;
    bool is_stacked = spec != NULL ? spec->framed : request->in_pieces || request->has_frame;
    uint64_t piece_bytes = capped_mul(shape_count(&piece), scalar_bytes(layout->scalar));
    uint64_t pieces = is_stacked && piece_bytes > 0 ? input->size_bytes / piece_bytes : 1;
    layout->shape = is_stacked ? stacked(pieces, &piece) : piece;
    if (pieces * piece_bytes == input->size_bytes) {
        return true;
    }
    error_set_at(err, (source_place){.file = input->path},
                 "the file has %s bytes, but %s needs %s%s. ", format_count(input->size_bytes).text,
                 array_name(request->type, &request->shape).text,
                 is_stacked ? "a multiple of " : "", format_count(piece_bytes).text);
    error_append(err, "Raw bytes are not converted, so the type and shape must be the file's%s",
                 request->type.lanes == 3 ? "; a three-vector takes the room of four" : "");
    return false;
}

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
    if (!is_raw_output && !find_kind(&r->input, &kind, err)) {
        return false;
    }
    r->file_lanes = kind == KIND_RAW ? raw_lanes(request) : request->type.lanes;
    if (kind == KIND_TABLE) {
        return table_reader_open(&r->input, request->type.scalar, a, &r->table, found, err);
    }
    array_layout layout = {0};
    if (!(kind == KIND_NPY ? data_npy_layout(&r->input, &layout, err)
                           : raw_layout(request, &r->input, &layout, err))) {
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
    if (!find_kind(input, &kind, err)) {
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
    return data_fit(request, &planned, raw_lanes(request), err);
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
