#include "store/csv_writer.h"

#include "base/checked.h"
#include "store/decimal.h"

#include <string.h>

#define BUFFER_BYTES (64 * KIB)
#define INDEX_BYTES (DECIMAL_MAX_BYTES + UINT64_C(2))
/* The longest field is a column's name, all of it quotes. */
#define FIELD_BYTES (UINT64_C(2) * LIMIT_NAME_BYTES + SHAPE_MAX_AXES * INDEX_BYTES + 8)

struct csv_writer {
    decimal_powers powers;
    char *end;
    char text[BUFFER_BYTES + FIELD_BYTES];
};

uint64_t csv_writer_memory_bytes(void) {
    return sizeof(csv_writer);
}

csv_writer *csv_writer_new(arena *a) {
    csv_writer *w = ARENA_NEW(a, csv_writer);
    decimal_powers_compute(&w->powers);
    w->end = w->text;
    return w;
}

bool csv_flush(csv_writer *w, stream *to, error *err) {
    uint64_t size_bytes = (uint64_t)(w->end - w->text);
    w->end = w->text;
    return stream_append(to, w->text, size_bytes, err);
}

/* For one field and the end of its row. */
static bool make_room(csv_writer *w, stream *to, error *err) {
    return w->end < w->text + BUFFER_BYTES || csv_flush(w, to, err);
}

/* A name stays text: quoted where it needs to be, and never a spreadsheet's formula. */
static char *put_column_name(char *out, const output_spec *output, uint64_t column) {
    bool is_quoted = strpbrk(output->name, ",\"\r\n") != NULL;
    out = mempcpy(out, "\"", is_quoted);
    if (strchr("=+-@\t\r", output->name[0]) != NULL) {
        *out++ = '\'';
    }
    for (const char *c = output->name; *c != '\0'; c++) {
        if (*c == '"') {
            *out++ = '"';
        }
        *out++ = *c;
    }
    uint64_t stride = shape_count(&output->shape);
    uint32_t axes = stride > 1 ? output->shape.rank : 0;
    for (uint32_t axis = 0; axis < axes; axis++) {
        stride /= output->shape.extent[axis];
        *out++ = '[';
        out = decimal_put_unsigned(out, column / stride % output->shape.extent[axis]);
        *out++ = ']';
    }
    return mempcpy(out, "\"", is_quoted);
}

uint64_t csv_writer_disk_bytes(const output_spec *output, uint64_t frames) {
    static const uint64_t integer_digits[] = {[1] = 4, [2] = 6, [4] = 11, [8] = 20};
    uint64_t columns = shape_count(&output->shape);
    char name[FIELD_BYTES];
    uint64_t name_bytes = (uint64_t)(put_column_name(name, output, columns - 1) - name);
    uint64_t value_bytes = scalar_is_real(output->scalar)
                               ? DECIMAL_MAX_BYTES
                               : integer_digits[scalar_bytes(output->scalar)];
    uint64_t row_bytes = capped_add(capped_mul(columns, value_bytes + 1), integer_digits[8]);
    return capped_add(capped_mul(frames, row_bytes),
                      capped_add(capped_mul(columns, name_bytes + 1), sizeof "step"));
}

bool csv_put_header(csv_writer *w, stream *to, const output_spec *output, error *err) {
    w->end = stpcpy(w->end, "step");
    uint64_t columns = shape_count(&output->shape);
    for (uint64_t column = 0; column < columns; column++) {
        if (!make_room(w, to, err)) {
            return false;
        }
        *w->end++ = ',';
        w->end = put_column_name(w->end, output, column);
    }
    csv_end_row(w);
    return csv_flush(w, to, err);
}

bool csv_begin_row(csv_writer *w, stream *to, uint64_t step, error *err) {
    if (!make_room(w, to, err)) {
        return false;
    }
    w->end = decimal_put_unsigned(w->end, step);
    return true;
}

/* A float is written as the double that it equals, so that a reader need not know its type. */
static char *put_value(char *out, scalar_type scalar, const void *bytes,
                       const decimal_powers *powers) {
    if (scalar == SCALAR_ULONG) {
        uint64_t value = 0;
        memcpy(&value, bytes, sizeof value);
        return decimal_put_unsigned(out, value);
    }
    number n = scalar_load(scalar, bytes);
    return n.is_real ? decimal_put_real(out, n.real, powers) : decimal_put_signed(out, n.integer);
}

bool csv_put_values(csv_writer *w, stream *to, scalar_type scalar, const void *bytes,
                    uint64_t size_bytes, error *err) {
    uint32_t value_bytes = scalar_bytes(scalar);
    for (uint64_t at = 0; at < size_bytes; at += value_bytes) {
        if (!make_room(w, to, err)) {
            return false;
        }
        *w->end++ = ',';
        w->end = put_value(w->end, scalar, (const char *)bytes + at, &w->powers);
    }
    return true;
}

void csv_end_row(csv_writer *w) {
    *w->end++ = '\n';
}
