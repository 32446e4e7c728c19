#include "input/shape_fit.h"

#include "base/checked.h"
#include "base/units.h"

#include <stdio.h>
#include <string.h>

/* The lengths, in scalars, of an array's rows, planes and so on, without 1 and the whole. */
typedef struct {
    uint64_t lengths[SHAPE_MAX_AXES + 1];
    uint32_t count;
} row_lengths;

static row_lengths rows_of(const shape *s, uint32_t lanes) {
    row_lengths rows = {0};
    uint64_t whole = shape_count(s) * lanes;
    uint64_t length = lanes;
    for (uint32_t axis = s->rank; axis-- > 0; length *= s->extent[axis]) {
        if (length > 1 && length < whole) {
            rows.lengths[rows.count++] = length;
        }
    }
    return rows;
}

/* Rows that hold whole pieces need no counterpart. */
static bool all_among(const row_lengths *some, const row_lengths *others, uint64_t piece) {
    for (uint32_t i = 0; i < some->count; i++) {
        bool found = some->lengths[i] % piece == 0;
        for (uint32_t k = 0; k < others->count; k++) {
            found |= some->lengths[i] == others->lengths[k];
        }
        if (!found) {
            return false;
        }
    }
    return true;
}

static bool rows_agree(const shape *stored, const shape *buffer, uint32_t lanes) {
    uint64_t piece = shape_count(buffer) * lanes;
    row_lengths file_rows = rows_of(stored, 1);
    row_lengths buffer_rows = rows_of(buffer, lanes);
    for (uint32_t i = 0; i < file_rows.count; i++) {
        if (piece % file_rows.lengths[i] != 0 && file_rows.lengths[i] % piece != 0) {
            return false;
        }
    }
    return all_among(&file_rows, &buffer_rows, piece) || all_among(&buffer_rows, &file_rows, piece);
}

type_text data_array_name(const data_description *found, const shape *s) {
    type_text plain = array_name((element_type){found->scalar, .lanes = 1}, s), structs;
    snprintf(structs.text, sizeof structs.text, "structs%s", plain.text + strcspn(plain.text, "["));
    return found->has_fields ? structs : plain;
}

static void start_message(const data_request *request, const data_description *found, error *err) {
    source_place place = {.file = request->path};
    const shape *s = &found->shape;
    if (found->is_table) {
        uint64_t columns = s->rank > 1 ? s->extent[1] : 1;
        error_set_at(err, place, "the table has %s row%s of %s number%s",
                     format_count(s->extent[0]).text, plural(s->extent[0]),
                     format_count(columns).text, plural(columns));
    } else {
        error_set_at(err, place, "%s holds %s", request->has_frame ? "a frame" : "the file",
                     data_array_name(found, s).text);
    }
    error_append(err, ", and the buffer is %s", array_name(request->type, &request->shape).text);
}

uint64_t data_least_piece(const data_request *request, bool counts_rows) {
    const shape *s = &request->shape;
    bool is_cut = request->may_end_short && counts_rows && s->rank > 0 && s->extent[0] > 0;
    return shape_count(s) / (is_cut ? s->extent[0] : 1);
}

static bool counts_agree(const data_request *request, uint64_t total, uint64_t piece) {
    return request->in_pieces && piece > 0 ? total > 0 && total % piece == 0 : total == piece;
}

static const char *advice_of_other_reading(const data_request *request,
                                           const data_description *found, uint64_t piece) {
    for (size_t i = 0; i < COUNT_OF(found->others) && !request->has_frame; i++) {
        if (found->others[i].count > 0 && counts_agree(request, found->others[i].count, piece)) {
            return found->others[i].advice;
        }
    }
    return NULL;
}

static bool fail_on_count(const data_request *request, const data_description *found,
                          uint64_t piece, error *err) {
    uint64_t total = shape_count(&found->shape);
    const char *advice = advice_of_other_reading(request, found, piece);
    start_message(request, found, err);
    error_append(err, ": %s value%s where %s%s %s needed. ", format_count(total).text,
                 plural(total),
                 request->may_end_short ? "one or more whole rows of "
                 : request->in_pieces   ? "one or more whole pieces of "
                                        : "",
                 format_count(piece).text, piece == 1 && !request->in_pieces ? "is" : "are");
    if (found->is_complex && request->type.lanes == 1) {
        error_append(err, "A complex number needs a two-vector, such as float2");
    } else if (request->written_as != NULL && request->written_as->framed && !request->has_frame
               && !request->in_pieces) {
        error_append(err, "The output has frames: choose one, as with frame: -1");
    } else if (advice != NULL) {
        error_append(err, "%s", advice);
    } else if (request->in_pieces) {
        error_append(err, "Change the buffer's shape, or trim or pad the file%s",
                     request->may_end_short ? "" : "; with `count`, the last piece may be short");
    } else {
        error_append(err, "Change the buffer's shape, or leave it out to take the file's");
    }
    return false;
}

static bool check_pieces(const data_request *request, uint64_t pieces, error *err) {
    return pieces >= request->least_pieces
           || fail_in_file(err, request->path,
                           "the file has %s piece%s of %s, and the job reads %s; lower `steps`, or "
                           "add `wrap: true` to start over",
                           format_count(pieces).text, plural(pieces),
                           array_name(request->type, &request->shape).text,
                           format_count(request->least_pieces).text);
}

bool data_fit_kind(const data_request *request, bool has_fields, error *err) {
    return has_fields == (request->type.fields != NULL)
           || fail_in_file(
               err, request->path, "%s",
               has_fields
                   ? "this is a structured array, with named fields. Give the buffer its "
                     "fields, as in type: {fields: {pos: float3, mass: float}}"
                   : "this holds plain numbers, and the buffer holds structs. Save a structured "
                     "array with np.save, or read the numbers into a buffer of their own");
}

bool data_fit(const data_request *request, const data_description *found, uint32_t lanes,
              error *err) {
    uint64_t total = shape_count(&found->shape);
    uint64_t piece = capped_mul(shape_count(&request->shape), lanes);
    if (!data_fit_kind(request, found->has_fields, err)) {
        return false;
    }
    uint64_t least = capped_mul(data_least_piece(request, true), lanes);
    if (!counts_agree(request, total, least)) {
        return fail_on_count(request, found, least, err);
    }
    if (piece == 0) {
        return true;
    }
    if (rows_agree(&found->shape, &request->shape, lanes)) {
        return check_pieces(request, divide_up(total, piece), err);
    }
    start_message(request, found, err);
    error_append(err, ": their rows differ in length, so values would land in the wrong places. %s",
                 found->room.own_bytes > 0
                     ? "A picture's axes are its height, its width and its channels. Change the "
                       "buffer's shape or type"
                     : "Shapes are in NumPy's order, with the fastest axis last. Change the "
                       "buffer's shape, or save the data transposed (a.T) or flat (a.ravel())");
    return false;
}
