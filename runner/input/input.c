#include "input/input.h"

#include "base/checked.h"
#include "base/units.h"
#include "input/opened_file.h"
#include "input/pattern_reader.h"
#include "input/shape_fit.h"
#include "input/struct_reader.h"
#include "output/picture.h"

#include <string.h>

/* Of a job's picture in a list of files: the longest step, the ending, and where it starts. */
#define PICTURE_NAME_BYTES 32

struct data_reader {
    opened_file file; /* or a pattern, which has no `input` but its path */
    element_type type;
    uint64_t first_scalar; /* of the chosen frame */
    uint64_t count, next;  /* elements */
};

/* Opening -------------------------------------------------------------------------------------- */

/* Takes the first axis off the description. A single picture is its own only frame. */
static bool choose_frame(data_reader *r, const data_request *request, error *err) {
    shape *s = &r->file.found.shape;
    uint32_t axes = !r->file.found.is_picture;
    uint64_t frames = axes == 0 ? 1 : s->rank > 0 ? s->extent[0] : 0;
    uint64_t frame = 0;
    if (!checked_index(request->frame, frames, &frame)) {
        return fail_in_file(err, request->path,
                            "there is no frame %" PRId64 ": the file has %s frame%s, counted from "
                            "0, or from -1 for the last",
                            request->frame, format_count(frames).text, plural(frames));
    }
    s->rank -= axes;
    memmove(s->extent, s->extent + axes, s->rank * sizeof *s->extent);
    r->file.found.is_table = false;
    r->first_scalar = frame * shape_count(s);
    return true;
}

static bool check_output_has_frames(const data_request *request, error *err) {
    const output_spec *spec = request->written_as;
    return spec == NULL || spec->framed || !request->has_frame
           || fail(err, ERROR_INPUT, "output \"%s\" is one array, with no frames: remove `frame`",
                   spec->name);
}

static bool open_files(opened_file *f, const data_request *request, arena *a, error *err) {
    if (!path_is_pattern(request->path)) {
        return opened_file_open(f, request, a, err);
    }
    *f = (opened_file){.input.path = request->path, .format = &PATTERN_INPUT};
    return f->format->open(NULL, request, a, &f->found, &f->state, err);
}

/* All but the memory for decoding. */
static bool open_elements(data_reader *r, const data_request *given, arena *a, error *err) {
    data_request request = *given;
    request.path = arena_string(a, given->path);
    r->type = request.type;
    if (!check_output_has_frames(&request, err) || !open_files(&r->file, &request, a, err)
        || (request.has_frame && !choose_frame(r, &request, err))
        || !data_fit(&request, &r->file.found, r->file.found.lanes, err)) {
        return false;
    }
    r->count = shape_count(&r->file.found.shape) / r->file.found.lanes;
    return true;
}

bool data_reader_open(const data_request *request, arena *a, data_reader **out, error *err) {
    data_reader *r = ARENA_NEW(a, data_reader);
    if (!open_elements(r, request, a, err)) {
        data_reader_close(r);
        return false;
    }
    opened_file_ready(&r->file);
    *out = r;
    return true;
}

void data_reader_close(data_reader *reader) {
    if (reader != NULL) {
        opened_file_close(&reader->file);
    }
}

/* Reading -------------------------------------------------------------------------------------- */

uint64_t data_reader_count(const data_reader *reader) {
    return reader->count;
}

static bool check_inside(const data_reader *r, uint64_t first, uint64_t count, error *err) {
    return capped_add(first, count) <= r->count
           || fail_in_file(err, r->file.input.path, "the file ends after %s element%s",
                           format_count(r->count).text, plural(r->count));
}

bool data_reader_seek(data_reader *reader, uint64_t element, error *err) {
    if (!check_inside(reader, element, 0, err)) {
        return false;
    }
    reader->next = element;
    return true;
}

/* From the back, so that it can be done in place. Inlined with a constant size, it makes no call.
 */
static inline void pad_lanes(uint8_t *elements, uint64_t count, uint64_t lane_bytes) {
    for (uint64_t i = count; i-- > 0;) {
        uint8_t one[4 * sizeof(uint64_t)] = {0};
        memcpy(one, elements + 3 * i * lane_bytes, 3 * lane_bytes);
        memcpy(elements + 4 * i * lane_bytes, one, 4 * lane_bytes);
    }
}

static void pad_three_vectors(uint8_t *elements, uint64_t count, scalar_type scalar) {
    switch (scalar_bytes(scalar)) {
    case 1: pad_lanes(elements, count, 1); break;
    case 2: pad_lanes(elements, count, 2); break;
    case 4: pad_lanes(elements, count, 4); break;
    default: pad_lanes(elements, count, 8); break;
    }
}

bool data_reader_read(data_reader *reader, void *out, uint64_t elements, error *err) {
    const opened_file *f = &reader->file;
    uint64_t first = reader->first_scalar + reader->next * f->found.lanes;
    if (!check_inside(reader, reader->next, elements, err)
        || !f->format->read(f->state, first, elements * f->found.lanes, out, err)) {
        return false;
    }
    if (f->found.lanes == 3) {
        pad_three_vectors(out, elements, reader->type.scalar);
    }
    reader->next += elements;
    return true;
}

/* Before a job runs ---------------------------------------------------------------------------- */

bool data_probe(const data_request *request, data_description *out, error *err) {
    arena scratch = {0};
    opened_file f;
    data_request probe = {.path = request->path,
                          .type = {SCALAR_DOUBLE, 1},
                          .options = request->options,
                          .is_probe = true};
    bool described = open_files(&f, &probe, &scratch, err);
    *out = f.found;
    opened_file_close(&f);
    arena_free(&scratch);
    return described;
}

bool data_check(const data_request *request, data_findings *out, error *err) {
    arena scratch = {0};
    data_reader r = {0};
    const opened_file *f = &r.file;
    const data_room *room = &f->found.room;
    bool sound = open_elements(&r, request, &scratch, err)
                 && (f->format->check == NULL
                     || f->format->check(f->state, r.first_scalar, r.count * f->found.lanes, err));
    uint64_t one_bytes = capped_add(room->own_bytes, room->library_bytes + room->code_bytes);
    *out =
        (data_findings){f->found.warning, r.count, *room, max_u64(f->found.held_bytes, one_bytes),
                        room->library_bytes * max_u64(f->found.open_files, 1)};
    data_reader_close(&r);
    arena_free(&scratch);
    return sound;
}

bool data_digest_files(const char *path, digest *out, error *err) {
    return (path_is_pattern(path) ? pattern_digest : data_digest)(path, out, err);
}

bool data_exists(const char *path) {
    return stamp_of_files(path).exists;
}

/* Where the number of frames is open, those that are there now count. */
static void plan_pictures(const data_request *request, uint64_t frames, data_description *planned,
                          data_findings *out) {
    picture p = picture_of(request->written_as);
    if (frames == UINT64_MAX) {
        arena scratch = {0};
        file_matches found;
        error ignored;
        frames = file_pattern_match(request->path, &scratch, &found, &ignored) ? found.count : 0;
        arena_free(&scratch);
    }
    frames = clamp_u64(frames, 1, LIMIT_PATTERN_FILES);
    planned->scalar = SCALAR_UCHAR;
    planned->shape = picture_stored_shape(&p);
    out->room = png_room_of(p.width, p.channels);
    out->decoder_bytes = pattern_reader_bytes(out->room, frames, frames * PICTURE_NAME_BYTES);
}

bool data_check_planned(const data_request *request, uint64_t frames, data_findings *out,
                        error *err) {
    *out = (data_findings){0};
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
    data_description planned = {.known = true,
                                .has_fields = spec->fields != NULL,
                                .scalar = spec->scalar,
                                .shape = spec->shape};
    if (output_has(spec, FORMAT_IS_PICTURE)) {
        plan_pictures(request, frames, &planned, out);
    }
    /* Only the run will tell how many frames there are. */
    return (spec->framed && !request->has_frame)
           || data_fit(request, &planned, RAW_INPUT.bare_lanes(request), err);
}
