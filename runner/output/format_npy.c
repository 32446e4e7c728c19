/* NumPy's .npy, version 1: a header with room for any count of frames, then the frames' bytes. */
#include "output/output_format.h"

#include "base/checked.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "frames are stored as they lie in memory");

enum { PREFIX_BYTES = 10, ALIGNMENT_BYTES = 64, COUNT_DIGITS = 21 };
_Static_assert(sizeof(((format_header *)0)->bytes)
                   >= 3 * ALIGNMENT_BYTES + SHAPE_MAX_AXES * (COUNT_DIGITS + 2)
                          + LIMIT_STRUCT_FIELDS
                                * (LIMIT_FIELD_NAME_BYTES
                                   + sizeof "('', '<f4', (4096, 16)), ('', '|V127'), "),
               "any shape and struct fit");

static char *put_scalar(char *end, scalar_type scalar, bool is_complex) {
    uint32_t size_bytes = scalar_bytes(scalar) * (is_complex ? 2 : 1);
    char real_letter = is_complex ? 'c' : 'f';
    char integer_letter = scalar_is_signed(scalar) ? 'i' : 'u';
    return end
           + sprintf(end, "'%c%c%" PRIu32 "'", size_bytes == 1 ? '|' : '<',
                     scalar_is_real(scalar) ? real_letter : integer_letter, size_bytes);
}

/* Padding is a field with no name. */
static char *put_fields(char *end, const struct_type *type) {
    for (uint32_t i = 0; i < type->field_count; i++) {
        const struct_field *field = &type->fields[i];
        end = put_scalar(end + sprintf(end, "%s('%s', ", i > 0 ? ", " : "", field->name),
                         field->type.scalar, false);
        if (field->length > 0 && field->type.lanes > 1) {
            end += sprintf(end, ", (%" PRIu32 ", %" PRIu32 ")", field->length, field->type.lanes);
        } else if (field->length > 0 || field->type.lanes > 1) {
            end += sprintf(end, ", (%" PRIu32 ",)", struct_field_scalars(field));
        }
        uint32_t next_bytes = i + 1 < type->field_count ? field[1].offset_bytes : type->bytes;
        uint32_t gap_bytes = next_bytes - field->offset_bytes
                             - struct_field_scalars(field) * scalar_bytes(field->type.scalar);
        end +=
            gap_bytes > 0 ? sprintf(end, "), ('', '|V%" PRIu32 "')", gap_bytes) : sprintf(end, ")");
    }
    return end;
}

static format_header header(const output_spec *output, uint64_t frames) {
    format_header h = {.bytes = "\x93NUMPY\x01"};
    char *end = h.bytes + PREFIX_BYTES;
    uint32_t rank = output->shape.rank - output->is_complex;
    *end++ = '{';
    if (output->fields == NULL) {
        end =
            stpcpy(put_scalar(stpcpy(end, "'descr': "), output->scalar, output->is_complex), ", ");
    }
    end = stpcpy(end, "'fortran_order': False, 'shape': (");
    int digits = output->framed ? sprintf(end, "%" PRIu64, frames) : 0;
    end += digits;
    for (uint32_t axis = 0; axis < rank; axis++) {
        end += sprintf(end, "%s%" PRIu64, axis > 0 || output->framed ? ", " : "",
                       output->shape.extent[axis]);
    }
    end += sprintf(end, "%s), ", rank + output->framed == 1 ? "," : "");
    size_t spare = output->framed ? (size_t)(COUNT_DIGITS - digits) : 0; /* for a larger count */
    if (output->fields != NULL) { /* they may pass the first sector, so they never move */
        end += sprintf(end, "%*s'descr': [", (int)spare, "");
        end = stpcpy(put_fields(end, output->fields), "], ");
        spare = 0;
    }
    *end++ = '}';
    size_t used = (size_t)(end - h.bytes);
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
