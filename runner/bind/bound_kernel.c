#include "bind/bound_kernel.h"

#include "base/units.h"
#include "bind/struct_layout.h"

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

/* With no scope, fields that change are left as zeros. */
static bool write_value(const bound_argument *argument, const expr_scope *scope, unsigned char *out,
                        error *err) {
    memset(out, 0, argument->size_bytes);
    for (uint32_t i = 0; i < argument->field_count; i++) {
        const bound_field *field = &argument->fields[i];
        if ((scope != NULL || expr_uses(field->given.value) == 0)
            && !write_field(field, scope, out + field->offset_bytes, err)) {
            return false;
        }
    }
    return true;
}

static bool are_equal(number a, number b) {
    wide_integer whole_a = 0, whole_b = 0;
    return number_as_wide(a, &whole_a) && number_as_wide(b, &whole_b)
               ? whole_a == whole_b
               : number_as_real(a) == number_as_real(b);
}

/* A field may have another type than the struct's own, as long as the kernel reads the same value:
 * a zero, or a small `int` for a `uint`. */
static bool check_field(const bound_argument *argument, uint32_t index, const unsigned char *value,
                        bool is_known, bool doubts, error *err) {
    const bound_field *field = &argument->fields[index];
    source_place place = expr_place(field->given.value);
    number written = scalar_load(field->type, value + field->offset_bytes);
    scalar_type own = 0;
    uint32_t start_bytes = 0;
    if (is_known && !number_is_true(written)) {
        return true;
    }
    if (!struct_layout_find(argument->declared->layout, field->offset_bytes, &own, &start_bytes)) {
        return !doubts
               || fail_at(err, place,
                          "field %" PRIu32 " falls on the struct's padding, at byte %" PRIu32
                          ", so the kernel never reads it",
                          index + 1, field->offset_bytes);
    }
    number read = scalar_load(own, value + start_bytes);
    bool may_be_same =
        is_known ? are_equal(written, read) : !scalar_is_real(own) && !scalar_is_real(field->type);
    if (start_bytes == field->offset_bytes && (own == field->type || may_be_same)) {
        return true;
    }
    error_set_at(err, place,
                 "field %" PRIu32 " is given as %s, but at byte %" PRIu32 " the struct has %s %s",
                 index + 1, scalar_name(field->type), field->offset_bytes,
                 start_bytes == field->offset_bytes ? "the type" : "the middle of a",
                 scalar_name(own));
    if (is_known) {
        error_append(err, ", so the kernel would read %s for %s", number_format(read).text,
                     number_format(written).text);
    }
    error_append(err, "; cast each field to its declared type");
    return false;
}

static bool make_value(const bound_argument *argument, const expr_scope *scope, bool doubts,
                       unsigned char *out, error *err) {
    const declared_argument *declared = argument->declared;
    bool is_checked = declared->layout[0] != '\0' && (doubts || !declared->may_hold_union);
    bool ok = write_value(argument, scope, out, err);
    for (uint32_t i = 0; ok && is_checked && i < argument->field_count; i++) {
        bool is_known = scope != NULL || expr_uses(argument->fields[i].given.value) == 0;
        ok = check_field(argument, i, out, is_known, doubts, err);
    }
    return ok;
}

bool bound_argument_try_constants(const bound_argument *argument, bool doubts, error *err) {
    unsigned char value[LIMIT_ARGUMENT_BYTES];
    return make_value(argument, NULL, doubts, value, err);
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
    if (argument->declared->kind == DECLARED_SAMPLER) { /* it is set when the kernel is made */
        return true;
    }
    if (argument->declared->kind == DECLARED_LOCAL) {
        uint64_t size_bytes = 0;
        return local_bytes(argument, scope, &size_bytes, err)
               && device_set_value(kernel, index, NULL, size_bytes, err);
    }
    _Alignas(ELEMENT_MAX_BYTES) unsigned char value[LIMIT_ARGUMENT_BYTES];
    if (!make_value(argument, scope, false, value, err)) {
        return fail_within(err, "argument \"%s\"", argument->declared->name);
    }
    return device_set_value(kernel, index, value, argument->size_bytes, err);
}
