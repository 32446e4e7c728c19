#include "input/input.h"

#include "base/checked.h"
#include "base/units.h"
#include "input/shape_fit.h"
#include "input/struct_reader.h"
#include "output/output_format.h"

#include <string.h>
#include <strings.h>

/* A file has the first format whose signature or suffix it bears. */
static const input_format *const FORMATS[] = {&NPY_INPUT, &RAW_INPUT, &TABLE_INPUT};

enum { SIGNATURE_BYTES = 8 };

struct data_reader {
    data_file input;
    const input_format *format;
    void *state; /* the format's */
    data_description found;
    element_type type;
    uint32_t file_lanes;   /* scalars of the file to an element */
    uint64_t first_scalar; /* of the chosen frame */
    uint64_t count, next;  /* elements */
};

/* The format ----------------------------------------------------------------------------------- */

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

static bool refuse_name(const char *path, error *err) {
    error_set_at(err, (source_place){.file = path}, "the name does not say what the file holds");
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        const input_format *format = FORMATS[i];
        for (size_t k = 0; k < COUNT_OF(format->suffixes) && format->suffixes[k] != NULL; k++) {
            const char *before = i == 0 ? ". End it with " : "; with ";
            error_append(err, "%s%s", k == 0 ? before : " or ", format->suffixes[k]);
        }
        error_append(err, " for %s", format->contents);
    }
    return false;
}

static bool find_format(data_reader *r, error *err) {
    const char *path = r->input.path;
    char first[SIGNATURE_BYTES + 1] = {0};
    if (!data_file_read(&r->input, 0, first, min_u64(SIGNATURE_BYTES, r->input.size_bytes), err)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        const input_format *format = r->format = FORMATS[i];
        if (format->signature != NULL && begins_with(first, format->signature)) {
            return true;
        }
        for (size_t k = 0; k < COUNT_OF(format->suffixes) && format->suffixes[k] != NULL; k++) {
            if (has_suffix(path, format->suffixes[k])) {
                return format->bare_lanes != NULL || refuse_foreign_format(path, first, err);
            }
        }
    }
    return refuse_foreign_format(path, first, err) && refuse_name(path, err);
}

/* Opening -------------------------------------------------------------------------------------- */

/* Takes the first axis off the description. */
static bool choose_frame(data_reader *r, const data_request *request, error *err) {
    shape *s = &r->found.shape;
    uint64_t frames = s->rank > 0 ? s->extent[0] : 0;
    uint64_t frame = 0;
    if (!checked_index(request->frame, frames, &frame)) {
        return fail_in_file(err, request->path,
                            "there is no frame %" PRId64 ": the file has %s frame%s, counted from "
                            "0, or from -1 for the last",
                            request->frame, format_count(frames).text, plural(frames));
    }
    s->rank--;
    memmove(s->extent, s->extent + 1, s->rank * sizeof *s->extent);
    r->found.is_table = false;
    r->first_scalar = frame * shape_count(s);
    return true;
}

static bool check_output_has_frames(const data_request *request, error *err) {
    const output_spec *spec = request->written_as;
    return spec == NULL || spec->framed || !request->has_frame
           || fail(err, ERROR_INPUT, "output \"%s\" is one array, with no frames: remove `frame`",
                   spec->name);
}

static bool open_elements(data_reader *r, const data_request *request, arena *a, error *err) {
    bool is_raw_output = request->written_as != NULL && request->written_as->format->header == NULL;
    r->format = &RAW_INPUT;
    if (!is_raw_output && !find_format(r, err)) {
        return false;
    }
    r->type = request->type;
    r->file_lanes = r->format->bare_lanes != NULL ? r->format->bare_lanes(request) : r->type.lanes;
    if (!r->format->open(&r->input, request, a, &r->found, &r->state, err)) {
        return false;
    }
    r->format = r->found.has_fields ? &STRUCTS_INPUT : r->format;
    return (!request->has_frame || choose_frame(r, request, err))
           && data_fit(request, &r->found, r->file_lanes, err);
}

bool data_reader_open(const data_request *request, arena *a, data_reader **out, error *err) {
    data_reader *r = ARENA_NEW(a, data_reader);
    if (!check_output_has_frames(request, err)
        || !data_file_open(arena_string(a, request->path), &r->input, err)
        || !data_file_hold_to(&r->input, request->proof, err)
        || !open_elements(r, request, a, err)) {
        data_reader_close(r);
        return false;
    }
    r->count = shape_count(&r->found.shape) / r->file_lanes;
    *out = r;
    return true;
}

void data_reader_close(data_reader *reader) {
    if (reader == NULL) {
        return;
    }
    if (reader->state != NULL && reader->format->close != NULL) {
        reader->format->close(reader->state);
    }
    reader->state = NULL;
    data_file_close(&reader->input);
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
        || !reader->format->read(reader->state, first, count, out, err)) {
        return false;
    }
    if (reader->file_lanes == 3) {
        pad_three_vectors(out, elements, scalar_bytes(reader->type.scalar));
    }
    reader->next += elements;
    return true;
}

/* Before a job runs ---------------------------------------------------------------------------- */

bool data_probe(const char *path, data_description *out, error *err) {
    arena scratch = {0};
    data_reader r = {0};
    data_request request = {.path = path, .type = {SCALAR_DOUBLE, 1}};
    bool described = data_file_open(path, &r.input, err) && find_format(&r, err)
                     && (r.format->bare_lanes != NULL
                         || r.format->open(&r.input, &request, &scratch, &r.found, &r.state, err));
    *out = r.found;
    data_reader_close(&r);
    arena_free(&scratch);
    return described;
}

bool data_check(const data_request *request, data_warning *warning, uint64_t *elements,
                error *err) {
    arena scratch = {0};
    data_reader *r = NULL;
    bool sound = data_reader_open(request, &scratch, &r, err)
                 && (r->format->check == NULL
                     || r->format->check(r->state, r->first_scalar, r->count * r->file_lanes, err));
    *warning = sound ? r->found.warning : (data_warning){""};
    *elements = sound ? r->count : 0;
    data_reader_close(r);
    arena_free(&scratch);
    return sound;
}

bool data_check_planned(const data_request *request, error *err) {
    const output_spec *spec = request->written_as;
    if (!check_output_has_frames(request, err)) {
        return false;
    }
    stored_struct stored;
    if (spec->fields != NULL) {
        stored = stored_struct_of(spec->fields, request);
    }
    if (!data_fit_kind(request, spec->fields != NULL, err)
        || (spec->fields != NULL && !stored_struct_check(&stored, request, err))) {
        return false;
    }
    if (spec->framed && !request->has_frame) {
        return true; /* only the run will tell how many frames there are */
    }
    data_description planned = {.known = true,
                                .has_fields = spec->fields != NULL,
                                .scalar = spec->scalar,
                                .shape = spec->shape};
    return data_fit(request, &planned, RAW_INPUT.bare_lanes(request), err);
}
