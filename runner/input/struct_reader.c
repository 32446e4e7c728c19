#include "input/struct_reader.h"

#include "base/units.h"
#include "input/convert.h"
#include "model/struct_type.h"

#include <stdio.h>
#include <string.h>

#define WINDOW_BYTES (256 * KIB)

typedef struct {
    const data_file *input;
    const struct_type *own;
    stored_struct stored;
    uint64_t start_bytes;
    uint8_t *window;
    uint8_t *unused; /* one element, for a check */
} struct_reader;

/* Matching ------------------------------------------------------------------------------------- */

void stored_struct_add(stored_struct *s, const data_request *request, const char *name,
                       stored_field field) {
    const struct_type *own = request->type.fields;
    const struct_field *wanted = own != NULL ? struct_find_field(own, name) : NULL;
    if (wanted != NULL) {
        field.is_found = true;
        s->fields[wanted - own->fields] = field;
    }
    size_t used = strlen(s->names);
    if (name[0] != '\0') {
        snprintf(s->names + used, sizeof s->names - used, "%s%s", used > 0 ? ", " : "", name);
    }
}

stored_struct stored_struct_of(const struct_type *written, const data_request *request) {
    stored_struct s = {.bytes = written->bytes};
    for (const struct_field *f = written->fields; f < written->fields + written->field_count; f++) {
        stored_struct_add(&s, request, f->name,
                          (stored_field){.scalar = f->type.scalar,
                                         .count = struct_field_scalars(f),
                                         .offset_bytes = f->offset_bytes});
    }
    return s;
}

bool stored_struct_check(const stored_struct *s, const data_request *request, error *err) {
    const struct_type *own = request->type.fields;
    for (uint32_t i = 0; own != NULL && i < own->field_count; i++) {
        const struct_field *field = &own->fields[i];
        const stored_field *its = &s->fields[i];
        if (!its->is_found) {
            return fail_in_file(err, request->path,
                                "there is no field \"%s\": the file has %s. Fields are matched by "
                                "name, and each of the buffer's is needed",
                                field->name, s->names);
        }
        if (its->count == 0) {
            return fail_in_file(err, request->path,
                                "field \"%s\" does not hold numbers of one type that OpenCL has",
                                field->name);
        }
        if (its->count != struct_field_scalars(field)
            && !(field->type.lanes == 3 && its->count == 4)) {
            return fail_in_file(err, request->path,
                                "field \"%s\" has %s number%s in the file, and is a %s in the "
                                "buffer. Change one of the two",
                                field->name, format_count(its->count).text, plural(its->count),
                                struct_field_type_name(field).text);
        }
    }
    return true;
}

static bool is_transposed(const array_layout *layout) {
    uint32_t long_axes = 0;
    for (uint32_t axis = 0; axis < layout->shape.rank; axis++) {
        long_axes += layout->shape.extent[axis] > 1;
    }
    return layout->fortran_order && long_axes > 1;
}

bool structs_open(const data_file *input, const array_layout *layout, const stored_struct *stored,
                  const data_request *request, arena *a, data_description *found, void **state,
                  error *err) {
    *found = (data_description){.known = true, .has_fields = true, .shape = layout->shape};
    if (is_transposed(layout)) {
        return fail_in_file(err, input->path,
                            "this structured array is in Fortran order. Save "
                            "np.ascontiguousarray(a)");
    }
    if (stored->bytes == 0 || stored->bytes > WINDOW_BYTES) {
        return fail_in_file(err, input->path,
                            "each element takes %s bytes, and clrunner reads structs of 1 byte to "
                            "%s. Save only the fields that the buffer has",
                            format_count(stored->bytes).text, format_bytes(WINDOW_BYTES).text);
    }
    struct_reader *r = *state = ARENA_NEW(a, struct_reader);
    *r = (struct_reader){input,
                         request->type.fields,
                         *stored,
                         layout->start_bytes,
                         arena_alloc(a, WINDOW_BYTES, 1),
                         arena_alloc(a, LIMIT_STRUCT_BYTES, 1)};
    return stored_struct_check(stored, request, err);
}

/* Reading -------------------------------------------------------------------------------------- */

static bool convert_one(const struct_reader *r, uint64_t index, uint8_t *in, uint8_t *out,
                        error *err) {
    for (uint32_t i = 0; i < r->own->field_count; i++) {
        const struct_field *field = &r->own->fields[i];
        const stored_field *its = &r->stored.fields[i];
        uint8_t *from = in + its->offset_bytes;
        uint64_t count = struct_field_scalars(field);
        if (its->big_endian) {
            convert_byte_order(its->scalar, from, count);
        }
        uint64_t fitted = convert_scalars(its->scalar, from, field->type.scalar,
                                          out + field->offset_bytes, count);
        if (fitted < count) {
            error_set_at(err, (source_place){.file = r->input->path},
                         "field \"%s\" of element %" PRIu64, field->name, index);
            convert_append_misfit(
                scalar_load(its->scalar, from + fitted * scalar_bytes(its->scalar)),
                field->type.scalar, err);
            return false;
        }
    }
    return true;
}

/* With no `out`, only checks. */
static bool read_structs(void *state, uint64_t first, uint64_t count, void *out, error *err) {
    const struct_reader *r = state;
    uint64_t each_bytes = r->stored.bytes, most = WINDOW_BYTES / each_bytes;
    if (out != NULL) {
        memset(out, 0, count * r->own->bytes);
    }
    for (uint64_t i = 0; i < count; i++) {
        if (i % most == 0
            && !data_file_stream(r->input, r->start_bytes + (first + i) * each_bytes, r->window,
                                 min_u64(count - i, most) * each_bytes, err)) {
            return false;
        }
        if (!convert_one(r, first + i, r->window + i % most * each_bytes,
                         out != NULL ? (uint8_t *)out + i * r->own->bytes : r->unused, err)) {
            return false;
        }
    }
    return true;
}

static bool check_structs(void *state, uint64_t first, uint64_t count, error *err) {
    const struct_reader *r = state;
    for (uint32_t i = 0; i < r->own->field_count; i++) {
        if (!convert_always_fits(r->stored.fields[i].scalar, r->own->fields[i].type.scalar)) {
            return read_structs(state, first, count, NULL, err);
        }
    }
    return true;
}

const input_format STRUCTS_INPUT = {.read = read_structs, .check = check_structs};
