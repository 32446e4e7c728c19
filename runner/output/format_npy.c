/* NumPy's .npy, version 1: a header with room for any count of frames, then the frames' bytes. */
#include "output/output_format.h"

#include "base/checked.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "frames are stored as they lie in memory");

enum { PREFIX_BYTES = 10, ALIGNMENT_BYTES = 64, COUNT_DIGITS = 21 };
_Static_assert(sizeof(((format_header *)0)->bytes)
                   >= 3 * ALIGNMENT_BYTES + SHAPE_MAX_AXES * (COUNT_DIGITS + 2),
               "any shape fits");

static format_header header(const output_spec *output, uint64_t frames) {
    format_header h = {.bytes = "\x93NUMPY\x01"};
    char *end = h.bytes + PREFIX_BYTES;
    uint32_t size_bytes = scalar_bytes(output->scalar) * (output->is_complex ? 2 : 1);
    uint32_t rank = output->shape.rank - output->is_complex;
    char real_letter = output->is_complex ? 'c' : 'f';
    char integer_letter = scalar_is_signed(output->scalar) ? 'i' : 'u';
    end += sprintf(end, "{'descr': '%c%c%" PRIu32 "', 'fortran_order': False, 'shape': (",
                   size_bytes == 1 ? '|' : '<',
                   scalar_is_real(output->scalar) ? real_letter : integer_letter, size_bytes);
    int digits = output->framed ? sprintf(end, "%" PRIu64, frames) : 0;
    end += digits;
    for (uint32_t axis = 0; axis < rank; axis++) {
        end += sprintf(end, "%s%" PRIu64, axis > 0 || output->framed ? ", " : "",
                       output->shape.extent[axis]);
    }
    end += sprintf(end, "%s), }", rank + output->framed == 1 ? "," : "");
    size_t used = (size_t)(end - h.bytes);
    size_t spare = output->framed ? (size_t)(COUNT_DIGITS - digits) : 0; /* for a larger count */
    h.size_bytes = round_up(used + spare + 1, ALIGNMENT_BYTES);
    memset(end, ' ', h.size_bytes - used);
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
    .traits = FORMAT_IS_READABLE | FORMAT_HAS_COMPLEX,
    .header = header,
    .header_frames = header_frames,
};
