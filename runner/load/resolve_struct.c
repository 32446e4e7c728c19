/* Buffers of structs: their types, their values, and what an output takes of them. */
#include "load/resolver.h"

#include "base/checked.h"
#include "expr/expr_lexer.h"
#include "model/struct_type.h"
#include "model/type_name.h"
#include "output/output_format.h"

#include <string.h>

/* The type ----------------------------------------------------------------------------------- */

/* "float3", or "float[9]" with any constant expression in the brackets. */
static bool read_field_type(resolver *r, const node *n, struct_field *out) {
    if (!node_expect(n, NODE_TEXT, "a type, such as float3 or \"float[9]\"", r->err)) {
        return false;
    }
    written_text whole = node_written(n);
    size_t bracket = strcspn(n->text, "[");
    bool is_array = bracket < whole.length && whole.bytes[whole.length - 1] == ']';
    written_text name = written_part(&whole, 0, is_array ? bracket : whole.length);
    if (!type_from_name(arena_copy(r->arena, name.bytes, name.length), &out->type, r->err)) {
        return fail_near(r->err, n->place);
    }
    if (!is_array) {
        return true;
    }
    written_text inside = written_part(&whole, bracket + 1, whole.length - 1);
    int64_t length = 0;
    if (!compute_integer(r, &inside, &length)) {
        return false;
    }
    out->length = (uint32_t)min_u64((uint64_t)length, UINT32_MAX);
    return (length > 0 || fail_at(r->err, inside.place, "an array needs an element or more"))
           && (out->type.lanes != 3
               || fail_at(r->err, n->place,
                          "NumPy has no type for an array of three-vectors; use %s4, here and in "
                          "the kernel",
                          scalar_name(out->type.scalar)));
}

bool resolve_struct_type(resolver *r, const node *map, element_type *out) {
    fields f;
    if (!fields_read(map, GROUP_STRUCT, &f, r->err)) {
        return false;
    }
    const node *written = f.at[KEY_FIELDS];
    struct_field given[LIMIT_STRUCT_FIELDS] = {0};
    for (uint32_t i = 0; i < written->count; i++) {
        const node *key = node_key(written, i);
        given[i].name = key->text;
        if (!is_identifier(key->text) || key->count > LIMIT_FIELD_NAME_BYTES) {
            return fail_at(r->err, key->place,
                           "a field's name is up to %d ASCII letters, digits and _, with no digit "
                           "first, and is followed by a colon and a space",
                           LIMIT_FIELD_NAME_BYTES);
        }
        if (!read_field_type(r, node_value(written, i), &given[i])) {
            return fail_within(r->err, "field \"%s\"", key->text);
        }
    }
    if (written->count == 0) {
        return fail_at(r->err, written->place, "a struct needs a field or more");
    }
    return struct_type_make(given, written->count, r->arena, out)
           || fail_at(r->err, written->place,
                      "the struct is larger than the limit of %d KiB; give its arrays buffers of "
                      "their own",
                      (int)(LIMIT_STRUCT_BYTES / KIB));
}

static bool find_field(resolver *r, const node *name, element_type type, const struct_field **out) {
    *out = struct_find_field(type.fields, name->text);
    if (*out != NULL) {
        return true;
    }
    suggestion s = {.word = name->text};
    for (uint32_t i = 0; i < type.fields->field_count; i++) {
        suggestion_offer(&s, type.fields->fields[i].name);
    }
    error_set_at(r->err, name->place, "%s has no field \"%.200s\"", element_name(type).text,
                 name->text);
    suggestion_append(&s, r->err);
    return false;
}

/* Values ------------------------------------------------------------------------------------- */

/* `written` has room for each scalar. One that is not given gets NULL. */
static bool share_out(resolver *r, const node *n, element_type type, const node **written) {
    if (!node_expect(n, NODE_MAP | NODE_TEXT, "a map of fields to values, such as {mass: 1}",
                     r->err)) {
        return false;
    }
    for (uint32_t i = 0; i < node_count(n); i++) {
        const struct_field *unused = NULL;
        if (!find_field(r, node_key(n, i), type, &unused)) {
            return false;
        }
    }
    for (uint32_t i = 0; i < type.fields->field_count; i++) {
        const struct_field *field = &type.fields->fields[i];
        const node *value = n->kind == NODE_MAP ? node_find(n, field->name) : n;
        uint32_t count = struct_field_scalars(field);
        if (value != NULL && value->kind == NODE_LIST && value->count != count) {
            return fail_at(r->err, value->place,
                           "field \"%s\" is a %s, which takes %" PRIu32
                           " value%s, and this list has %" PRIu32,
                           field->name, struct_field_type_name(field).text, count, plural(count),
                           value->count);
        }
        for (uint32_t k = 0; k < count; k++) {
            *written++ = value != NULL ? node_item(value, k) : NULL;
        }
    }
    return true;
}

bool read_struct_value(resolver *r, const node *n, element_type type, char *out) {
    const node *written[LIMIT_STRUCT_BYTES];
    bool ok = share_out(r, n, type, written);
    for (uint32_t k = 0; ok && k < type.fields->scalar_count; k++) {
        element_scalar each = type.fields->scalars[k];
        ok = written[k] == NULL || read_scalar(r, written[k], each.type, out + each.offset_bytes);
    }
    return ok;
}

bool read_struct_formulas(resolver *r, const node *n, element_type type, uint32_t allowed,
                          const expr *const **out) {
    const node **written = ARENA_ARRAY(r->arena, const node *, type.fields->scalar_count);
    const expr **formulas = ARENA_ARRAY(r->arena, const expr *, type.fields->scalar_count);
    const node zero = {.place = n->place, .text = "0", .count = 1, .kind = NODE_TEXT};
    *out = formulas;
    bool ok = share_out(r, n, type, written);
    for (uint32_t k = 0; ok && k < type.fields->scalar_count; k++) {
        uint64_t room = 0;
        ok = read_expression(r, written[k] != NULL ? written[k] : &zero, allowed, &formulas[k])
             && (expr_uses(formulas[k]) != 0
                 || expr_eval_scalar(formulas[k], NULL, type.fields->scalars[k].type, &room,
                                     r->err));
    }
    return ok;
}

/* Outputs ------------------------------------------------------------------------------------ */

static bool refuse_whole(resolver *r, const job_buffer *b, source_place place, const char *what) {
    return fail_at(r->err, place, "\"%s\" holds structs, and %s needs numbers; add field: %s",
                   b->name, what, b->type.fields->fields[0].name);
}

static bool check_whole(resolver *r, const fields *f, const job_buffer *b, job_output *out) {
    static const key_id for_numbers[] = {KEY_REDUCE};
    for (size_t i = 0; i < COUNT_OF(for_numbers); i++) {
        const node *given = f->at[for_numbers[i]];
        if (given != NULL) {
            return refuse_whole(r, b, given->place, key_spec_of(for_numbers[i])->name);
        }
    }
    out->spec.fields = b->type.fields;
    return out->spec.format == &npy_format || out->spec.format == &raw_format
           || refuse_whole(r, b, f->at[KEY_FORMAT]->place, out->spec.format->name);
}

bool resolve_field(resolver *r, const fields *f, job_output *out) {
    const node *name = f->at[KEY_FIELD];
    const job_buffer *b = out->buffer != NO_INDEX ? &r->buffers[out->buffer] : NULL;
    if (b == NULL || b->type.fields == NULL) {
        return name == NULL
               || fail_at(r->err, name->place, "\"field\" goes only with a buffer of structs");
    }
    if (name == NULL) {
        return check_whole(r, f, b, out);
    }
    return find_field(r, name, b->type, &out->field)
           && (b->shape.rank + (out->field->length > 0) + (out->field->type.lanes > 1)
                   <= SHAPE_MAX_AXES
               || fail_at(r->err, name->place, "with this field, a frame has more than %d axes",
                          SHAPE_MAX_AXES));
}
