#include "store/data_raw.h"

#include "base/checked.h"
#include "base/units.h"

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

uint32_t data_raw_lanes(const data_request *request) {
    const output_spec *spec = request->written_as;
    bool is_padded = spec == NULL
                     || (spec->format == FORMAT_RAW && spec->shape.rank > 0
                         && spec->shape.extent[spec->shape.rank - 1] == 4);
    return is_padded ? element_stored_lanes(request->type) : request->type.lanes;
}

bool data_raw_layout(const data_request *request, const data_file *input, array_layout *layout,
                     error *err) {
    const output_spec *spec = request->written_as;
    uint64_t scalars = capped_mul(shape_count(&request->shape), data_raw_lanes(request));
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
