/* Raw bytes say nothing of themselves, so their layout comes from the request. */
#include "base/checked.h"
#include "base/units.h"
#include "input/shape_fit.h"
#include "input/struct_reader.h"
#include "output/output_format.h"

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

/* A three-vector has a fourth lane, unless an output's slice cut it off. */
static uint32_t stored_lanes(const data_request *request) {
    const output_spec *spec = request->written_as;
    bool is_padded = spec == NULL
                     || (output_has(spec, FORMAT_KEEPS_PADDING) && spec->shape.rank > 0
                         && spec->shape.extent[spec->shape.rank - 1] == 4);
    return is_padded && request->type.fields == NULL ? element_stored_lanes(request->type)
                                                     : request->type.lanes;
}

static bool open_raw(const data_file *input, const data_request *request, arena *a,
                     data_description *found, void **state, error *err) {
    const output_spec *spec = request->written_as;
    uint64_t elements = request->is_part ? 1 : data_least_piece(request, !request->has_frame);
    uint64_t scalars = capped_mul(elements, stored_lanes(request));
    shape piece = spec != NULL ? spec->shape : (shape){1, {scalars}};
    array_layout layout = {.scalar = spec != NULL ? spec->scalar : request->type.scalar};
    bool is_stacked =
        spec != NULL ? spec->framed : request->in_pieces || request->has_frame || request->is_part;
    const struct_type *fields = spec != NULL ? spec->fields : request->type.fields;
    uint64_t piece_bytes = capped_mul(shape_count(&piece),
                                      fields != NULL ? fields->bytes : scalar_bytes(layout.scalar));
    uint64_t pieces = is_stacked && piece_bytes > 0 ? input->size_bytes / piece_bytes : 1;
    layout.shape = is_stacked ? stacked(pieces, &piece) : piece;
    layout.shape = request->is_part ? (shape){1, {pieces * scalars}} : layout.shape;
    if (pieces * piece_bytes == input->size_bytes) {
        if (fields != NULL) {
            stored_struct stored = stored_struct_of(fields, request);
            return structs_open(input, &layout, &stored, request, a, found, state, err);
        }
        *state = array_open(input, &layout, request->type.scalar, a, found);
        return true;
    }
    error_set_at(
        err, (source_place){.file = input->path}, "the file has %s bytes%s, but %s needs %s%s. ",
        format_count(input->size_bytes).text, input->start_bytes > 0 ? " after its `offset`" : "",
        array_name(request->type, &request->shape).text, is_stacked ? "a multiple of " : "",
        format_count(piece_bytes).text);
    error_append(err, "Raw bytes are not converted, so the type and shape must be the file's%s",
                 request->type.lanes == 3 ? "; a three-vector takes the room of four" : "");
    return false;
}

const input_format RAW_INPUT = {
    .name = "raw",
    .suffixes = {".bin", ".raw"},
    .contents = "bytes",
    .bare_lanes = stored_lanes,
    .open = open_raw,
    .read = array_read,
    .check = array_check,
};
