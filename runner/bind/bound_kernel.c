#include "bind/bound_kernel.h"

#include "base/units.h"

#include <string.h>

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

bool bound_argument_try_constants(const bound_argument *argument, error *err) {
    for (uint32_t i = 0; i < argument->field_count; i++) {
        const bound_field *field = &argument->fields[i];
        unsigned char tried[sizeof(double)];
        if (expr_uses(field->given.value) == 0 && !write_field(field, NULL, tried, err)) {
            return false;
        }
    }
    return true;
}

static bool local_bytes(const bound_argument *argument, const expr_scope *scope,
                        uint64_t *size_bytes, error *err) {
    const expr *size = argument->fields[0].given.value;
    return expr_eval_count(size, scope, size_bytes, err)
           && (*size_bytes > 0 || fail_at(err, expr_place(size), "local_bytes must be above 0"));
}

bool bound_argument_take_local(const bound_argument *argument, const expr_scope *scope,
                               uint64_t *room_bytes, error *err) {
    uint64_t size_bytes = 0;
    if (!local_bytes(argument, scope, &size_bytes, err)) {
        return false;
    }
    if (size_bytes > *room_bytes) {
        error_set(err, ERROR_REFUSED,
                  "local_bytes is %s, and the device has %s of local memory left for it; ask for "
                  "less, perhaps with a smaller \"local\"",
                  format_count(size_bytes).text, format_count(*room_bytes).text);
        return fail_near(err, expr_place(argument->fields[0].given.value));
    }
    *room_bytes -= size_bytes;
    return true;
}

bool bound_kernel_check_local(const bound_kernel *kernel, const expr_scope *scope, error *err) {
    uint64_t room_bytes = kernel->local_room_bytes;
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        if (argument->declared->kind == DECLARED_LOCAL && argument->uses != 0
            && !bound_argument_take_local(argument, scope, &room_bytes, err)) {
            return fail_within(err, "argument \"%s\"", argument->declared->name);
        }
    }
    return true;
}

bool bound_argument_set(const bound_argument *argument, const expr_scope *scope,
                        device_kernel *kernel, uint32_t index, error *err) {
    if (argument->declared->kind == DECLARED_LOCAL) {
        uint64_t size_bytes = 0;
        return local_bytes(argument, scope, &size_bytes, err)
               && device_set_value(kernel, index, NULL, size_bytes, err);
    }
    _Alignas(ELEMENT_MAX_BYTES) unsigned char value[LIMIT_ARGUMENT_BYTES];
    memset(value, 0, argument->size_bytes);
    for (uint32_t i = 0; i < argument->field_count; i++) {
        const bound_field *field = &argument->fields[i];
        if (!write_field(field, scope, value + field->offset_bytes, err)) {
            return fail_within(err, "argument \"%s\"", argument->declared->name);
        }
    }
    return device_set_value(kernel, index, value, argument->size_bytes, err);
}
