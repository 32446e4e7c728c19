#include "program/argument.h"

#include "base/checked.h"
#include "base/units.h"

#include <stdio.h>
#include <string.h>

/* Values ------------------------------------------------------------------------------------- */

/* A cast takes effect as in C: first to its own type, then to the declared one. */
static bool write_field(const bound_field *field, const expr_scope *scope, unsigned char *out,
                        error *err) {
    const job_scalar *given = &field->given;
    if (!given->has_cast || given->cast == field->type) {
        return expr_eval_scalar(given->value, scope, field->type, out, err);
    }
    unsigned char cast[sizeof(double)];
    if (!expr_eval_scalar(given->value, scope, given->cast, cast, err)) {
        return false;
    }
    number value = scalar_load(given->cast, cast);
    return scalar_store(field->type, value, out)
           || fail_at(err, expr_place(given->value), "%s does not fit the type %s",
                      number_format(value).text, scalar_name(field->type));
}

bool bound_argument_value(const bound_argument *argument, const expr_scope *scope, void *out,
                          error *err) {
    memset(out, 0, argument->size_bytes);
    for (uint32_t i = 0; i < argument->field_count; i++) {
        const bound_field *field = &argument->fields[i];
        if (!write_field(field, scope, (unsigned char *)out + field->offset_bytes, err)) {
            return false;
        }
    }
    return true;
}

bool bound_argument_local_bytes(const bound_argument *argument, const expr_scope *scope,
                                uint64_t *size_bytes, error *err) {
    const expr *size = argument->fields[0].given.value;
    if (!expr_eval_count(size, scope, size_bytes, err)) {
        return false;
    }
    if (*size_bytes == 0) {
        return fail_at(err, expr_place(size), "local_bytes must be above 0");
    }
    if (*size_bytes > argument->size_bytes) {
        error_set(err, ERROR_REFUSED,
                  "local_bytes is %s, and the device has %s of local memory left for it; ask for "
                  "less, perhaps with a smaller \"local\"",
                  format_count(*size_bytes).text, format_count(argument->size_bytes).text);
        return fail_near(err, expr_place(size));
    }
    return true;
}

bool bound_argument_set(const bound_argument *argument, const expr_scope *scope,
                        device_kernel *kernel, uint32_t index, error *err) {
    if (argument->declared->kind == DECLARED_LOCAL) {
        uint64_t size_bytes = 0;
        return bound_argument_local_bytes(argument, scope, &size_bytes, err)
               && device_set_value(kernel, index, NULL, size_bytes, err);
    }
    _Alignas(ELEMENT_MAX_BYTES) unsigned char value[LIMIT_ARGUMENT_BYTES];
    if (!bound_argument_value(argument, scope, value, err)) {
        return fail_within(err, "argument \"%s\"", argument->declared->name);
    }
    return device_set_value(kernel, index, value, argument->size_bytes, err);
}

/* Words -------------------------------------------------------------------------------------- */

type_text argument_declaration(const declared_argument *declared) {
    static const char *const spaces[] = {"", "global ", "constant ", "local "};
    bool is_pointer = declared->kind == DECLARED_POINTER || declared->kind == DECLARED_LOCAL;
    bool says_const = is_pointer && declared->is_const && declared->space != SPACE_CONSTANT;
    type_text out;
    snprintf(out.text, sizeof out.text, "%s%s%s %s%s", is_pointer ? spaces[declared->space] : "",
             says_const ? "const " : "", declared->type_name, is_pointer ? "*" : "",
             declared->name);
    return out;
}

typedef struct {
    const job *job;
    const declared_argument *declared;
    const job_argument *given;
    arena *arena;
} pairing;

static const char *given_words(const pairing *p) {
    const job_argument *given = p->given;
    switch (given->kind) {
    case GIVEN_BUFFER:
        return arena_printf(p->arena, "the buffer \"%s\"", p->job->buffers[given->buffer].name);
    case GIVEN_SCALAR:
        return arena_printf(p->arena, "the number \"%s\"", expr_text(given->scalars[0].value));
    case GIVEN_LIST: return arena_printf(p->arena, "a list of %" PRIu32, given->scalar_count);
    case GIVEN_STRUCT: return "a struct";
    case GIVEN_LOCAL: break;
    }
    return "local memory";
}

static bool fail_kind(const pairing *p, const char *wanted, error *err) {
    error_set_at(err, p->given->place, "it takes %s, but is given %s", wanted, given_words(p));
    if (p->given->kind == GIVEN_BUFFER && p->declared->kind == DECLARED_VALUE) {
        error_append(err, "; declare a global pointer, or pass one element, \"%s[0]\"",
                     p->job->buffers[p->given->buffer].name);
    }
    return false;
}

/* Binding ------------------------------------------------------------------------------------ */

static bool bind_pointer(const pairing *p, const device_facts *facts, bound_argument *out,
                         error *err) {
    if (p->given->kind != GIVEN_BUFFER) {
        return fail_kind(p, "a buffer", err);
    }
    const job_buffer *buffer = &p->job->buffers[p->given->buffer];
    scalar_type wanted = p->declared->type.scalar;
    if (!p->declared->is_struct && !p->given->reinterpret && buffer->type.scalar != wanted) {
        return fail_at(err, p->given->place,
                       "it points to %s, but the buffer \"%s\" holds %s; change one of the two, "
                       "or pass {reinterpret: %s} to read its bytes as they are",
                       element_name(p->declared->type).text, buffer->name,
                       element_name(buffer->type).text, buffer->name);
    }
    if (p->declared->space == SPACE_CONSTANT && buffer->bytes > facts->constant_buffer_bytes) {
        error_set(err, ERROR_REFUSED,
                  "the buffer \"%s\" takes %s, and the device allows %s of constant memory; "
                  "declare it \"global const\"",
                  buffer->name, format_bytes(buffer->bytes).text,
                  format_bytes(facts->constant_buffer_bytes).text);
        return fail_near(err, p->given->place);
    }
    out->buffer = p->given->buffer;
    return true;
}

/* Lays the given scalars out as in C: each of its cast's type, or else all of `type`. */
static void lay_out(const pairing *p, bool by_casts, scalar_type type, bound_argument *out) {
    bound_field *fields = ARENA_ARRAY(p->arena, bound_field, p->given->scalar_count);
    uint64_t end_bytes = 0;
    uint64_t alignment_bytes = 1;
    for (uint32_t i = 0; i < p->given->scalar_count; i++) {
        job_scalar scalar = p->given->scalars[i];
        scalar_type stored = by_casts ? scalar.cast : type;
        uint64_t offset_bytes = round_up(end_bytes, scalar_bytes(stored));
        fields[i] = (bound_field){scalar, stored, (uint32_t)offset_bytes};
        end_bytes = offset_bytes + scalar_bytes(stored);
        alignment_bytes = max_u64(alignment_bytes, scalar_bytes(stored));
        out->uses |= expr_uses(scalar.value);
    }
    out->fields = fields;
    out->field_count = p->given->scalar_count;
    out->size_bytes = round_up(end_bytes, alignment_bytes);
}

static bool bind_local(const pairing *p, uint64_t room_bytes, bound_argument *out, error *err) {
    if (p->given->kind != GIVEN_LOCAL) {
        return fail_kind(p, "a size, as in {local_bytes: 256 * 4}", err);
    }
    lay_out(p, false, SCALAR_ULONG, out);
    out->size_bytes = room_bytes;
    uint64_t size_bytes = 0;
    return out->uses != 0 || bound_argument_local_bytes(out, NULL, &size_bytes, err);
}

static bool bind_struct(const pairing *p, bound_argument *out, error *err) {
    uint64_t declared_bytes = p->declared->size_bytes;
    bool is_unknown_scalar =
        declared_bytes == 0 && p->given->kind == GIVEN_SCALAR && p->given->scalars[0].has_cast;
    if (p->given->kind != GIVEN_STRUCT && !is_unknown_scalar) {
        return fail_kind(p,
                         declared_bytes == 0
                             ? "a cast, as in float(x), or a {struct: [...]}"
                             : "a struct, as in {struct: [\"int(n)\", \"float(x)\"]}",
                         err);
    }
    lay_out(p, true, SCALAR_CHAR, out);
    if (declared_bytes != 0 && out->size_bytes != declared_bytes) {
        return fail_at(err, p->given->place,
                       "its struct takes %" PRIu64 " bytes, but the fields given take %" PRIu64
                       "; give every field in order, and for a vector, each lane and the padding "
                       "that aligns it",
                       declared_bytes, out->size_bytes);
    }
    return out->size_bytes <= LIMIT_ARGUMENT_BYTES
           || fail_at(err, p->given->place,
                      "its struct is larger than the limit of %s; pass it in a buffer",
                      format_bytes(LIMIT_ARGUMENT_BYTES).text);
}

static bool bind_element(const pairing *p, bound_argument *out, error *err) {
    element_type type = p->declared->type;
    if (type.lanes == 1 && p->given->kind != GIVEN_SCALAR) {
        return fail_kind(p, "a number", err);
    }
    if (type.lanes > 1 && (p->given->kind != GIVEN_LIST || p->given->scalar_count != type.lanes)) {
        return fail_kind(p, arena_printf(p->arena, "a list of %" PRIu32 " numbers", type.lanes),
                         err);
    }
    lay_out(p, false, type.scalar, out);
    out->size_bytes = element_bytes(type);
    return true;
}

static bool bind_value(const pairing *p, bound_argument *out, error *err) {
    if (!(p->declared->is_struct ? bind_struct(p, out, err) : bind_element(p, out, err))) {
        return false;
    }
    for (uint32_t i = 0; i < out->field_count; i++) {
        unsigned char tried[sizeof(double)];
        if (expr_uses(out->fields[i].given.value) == 0
            && !write_field(&out->fields[i], NULL, tried, err)) {
            return false;
        }
    }
    return true;
}

bool argument_bind(const job *j, const declared_argument *declared, const job_argument *given,
                   const device_facts *facts, uint64_t local_room_bytes, arena *a,
                   bound_argument *out, error *err) {
    const pairing p = {j, declared, given, a};
    *out = (bound_argument){.declared = declared, .buffer = NO_INDEX};
    switch (declared->kind) {
    case DECLARED_POINTER: return bind_pointer(&p, facts, out, err);
    case DECLARED_LOCAL: return bind_local(&p, local_room_bytes, out, err);
    default: return bind_value(&p, out, err);
    }
}
