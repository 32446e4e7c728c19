/* A table: "step,u" or "step,u[0][0],u[0][1],...", or the names of `columns`; then a row for each
 * frame. */
#include "output/output_format.h"

#include "base/checked.h"
#include "output/csv_name.h"
#include "output/decimal.h"

/* A call to stdio for each value would take nearly as long as finding its digits. */
#define GATHERED_BYTES (4 * KIB)
#define INDICES_BYTES (SHAPE_MAX_AXES * (DECIMAL_MAX_BYTES + sizeof "[]"))
#define COLUMN_NAME_BYTES (CSV_NAME_BYTES(LIMIT_NAME_BYTES) + INDICES_BYTES)

static const char *column_name(const output_spec *output, uint64_t column, char *name) {
    if (output->columns != NULL) {
        return csv_name(output->columns->names[column], "", name);
    }
    char indices[INDICES_BYTES] = "";
    char *out = indices;
    uint64_t stride = shape_count(&output->shape);
    uint32_t axes = stride > 1 ? output->shape.rank : 0;
    for (uint32_t axis = 0; axis < axes; axis++) {
        stride /= output->shape.extent[axis];
        *out++ = '[';
        out = decimal_put_unsigned(out, column / stride % output->shape.extent[axis]);
        *out++ = ']';
    }
    return csv_name(output->name, indices, name);
}

static uint64_t encoded_bytes(const output_spec *output, uint64_t frames) {
    static const uint64_t integer_digits[] = {[1] = 4, [2] = 6, [4] = 11, [8] = 20};
    uint64_t columns = shape_count(&output->shape);
    char name[COLUMN_NAME_BYTES];
    uint64_t name_bytes = 0;
    for (uint64_t i = output->columns != NULL ? 0 : columns - 1; name_bytes == 0 || i < columns;
         i++) {
        name_bytes = max_u64(name_bytes, strlen(column_name(output, i, name)));
    }
    uint64_t value_bytes = scalar_is_real(output->scalar)
                               ? DECIMAL_MAX_BYTES
                               : integer_digits[scalar_bytes(output->scalar)];
    uint64_t row_bytes = capped_add(capped_mul(columns, value_bytes + 1), integer_digits[8]);
    return capped_add(capped_mul(frames, row_bytes),
                      capped_add(capped_mul(columns, name_bytes + 1), sizeof "step"));
}

static void begin(const output_spec *output, FILE *out) {
    fputs("step", out);
    uint64_t columns = shape_count(&output->shape);
    for (uint64_t column = 0; column < columns; column++) {
        char name[COLUMN_NAME_BYTES];
        fprintf(out, ",%s", column_name(output, column, name));
    }
    fputc('\n', out);
}

typedef struct {
    decimal_powers powers;
    unsigned char row[]; /* a frame of `columns` that has come in pieces */
} csv_workspace;

static bool encode(const frame_part *part, void *workspace, FILE *out, error *err) {
    csv_workspace *w = workspace;
    const output_columns *columns = part->output->columns;
    const unsigned char *bytes =
        columns != NULL ? frame_read(part, 0, part->size_bytes, w->row, err) : part->bytes;
    if (bytes == NULL) {
        return false;
    }
    scalar_type scalar = part->output->scalar;
    uint32_t value_bytes = scalar_bytes(scalar);
    uint64_t count = columns != NULL ? columns->count : part->size_bytes / value_bytes;
    char text[GATHERED_BYTES + 1 + DECIMAL_MAX_BYTES];
    char *end = part->offset_bytes == 0 ? decimal_put_unsigned(text, part->step) : text;
    for (uint64_t i = 0; i < count; i++) {
        *end++ = ',';
        end = decimal_put_number(end,
                                 columns != NULL
                                     ? columns->cell(columns, (uint32_t)i, bytes, part->step)
                                     : scalar_load(scalar, bytes + i * value_bytes),
                                 &w->powers);
        if (end >= text + GATHERED_BYTES) {
            fwrite(text, 1, (size_t)(end - text), out);
            end = text;
        }
    }
    if (part->offset_bytes + part->size_bytes == part->output->frame_bytes) {
        *end++ = '\n';
    }
    fwrite(text, 1, (size_t)(end - text), out);
    return true;
}

static uint64_t workspace_bytes(const output_spec *output) {
    return sizeof(csv_workspace) + (output->columns != NULL ? output->frame_bytes : 0);
}

static void prepare(void *workspace) {
    decimal_powers_compute(&((csv_workspace *)workspace)->powers);
}

const output_format csv_format = {
    .name = "csv",
    .begin = begin,
    .encode = encode,
    .encoded_bytes = encoded_bytes,
    .workspace_bytes = workspace_bytes,
    .prepare = prepare,
};
