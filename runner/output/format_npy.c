/* NumPy's .npy, version 1: a header with room for any count of frames, then the frames' bytes. */
#include "output/output_format.h"

#include "base/checked.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "frames are stored as they lie in memory");

enum { PREFIX_BYTES = 10, ALIGNMENT_BYTES = 64, COUNT_DIGITS = 21 };

static char kind_letter(scalar_type scalar) {
    if (scalar_is_real(scalar)) {
        return 'f';
    }
    return scalar_is_signed(scalar) ? 'i' : 'u';
}

/* Returns its length, and how much longer a larger count could make it. */
static size_t describe(char *out, size_t room, const output_spec *array, uint64_t frames,
                       size_t *spare) {
    uint32_t size_bytes = scalar_bytes(array->scalar);
    int used =
        snprintf(out, room, "{'descr': '%c%c%" PRIu32 "', 'fortran_order': False, 'shape': (",
                 size_bytes == 1 ? '|' : '<', kind_letter(array->scalar), size_bytes);
    *spare = 0;
    if (array->framed) {
        int digits = snprintf(out + used, room - (size_t)used, "%" PRIu64, frames);
        used += digits;
        *spare = (size_t)(COUNT_DIGITS - digits);
    }
    for (uint32_t axis = 0; axis < array->shape.rank; axis++) {
        used += snprintf(out + used, room - (size_t)used, "%s%" PRIu64,
                         axis > 0 || array->framed ? ", " : "", array->shape.extent[axis]);
    }
    bool has_one_axis = array->shape.rank + array->framed == 1;
    used += snprintf(out + used, room - (size_t)used, "%s), }", has_one_axis ? "," : "");
    return (size_t)used;
}

static format_header header(const output_spec *output, uint64_t frames) {
    format_header h = {.bytes = "\x93NUMPY\x01"};
    size_t spare = 0;
    size_t used =
        PREFIX_BYTES
        + describe(h.bytes + PREFIX_BYTES, sizeof h.bytes - PREFIX_BYTES, output, frames, &spare);
    h.size_bytes = round_up(used + spare + 1, ALIGNMENT_BYTES);
    memset(h.bytes + used, ' ', h.size_bytes - used);
    h.bytes[h.size_bytes - 1] = '\n';
    h.bytes[PREFIX_BYTES - 2] = (char)((h.size_bytes - PREFIX_BYTES) & 0xFF);
    h.bytes[PREFIX_BYTES - 1] = (char)((h.size_bytes - PREFIX_BYTES) >> 8);
    return h;
}

static uint64_t header_frames(const char *bytes) {
    const char *axes = strchr(bytes + PREFIX_BYTES, '(');
    return axes != NULL ? strtoull(axes + 1, NULL, 10) : 0;
}

const output_format npy_format = {
    .name = "npy",
    .traits = FORMAT_IS_READABLE,
    .header = header,
    .header_frames = header_frames,
};
