#include "expr/expr.h"

#include "expr/expr_code.h"

#include <string.h>

uint32_t expr_uses(const expr *e) {
    return e->uses;
}

bool expr_is_bare_step(const expr *e) {
    return e->length == 1 && e->code[0].opcode == PUSH_STEP;
}

bool expr_is_swept(const expr *e) {
    return e->is_swept;
}

const char *expr_text(const expr *e) {
    return e->text;
}

source_place expr_place(const expr *e) {
    return e->place;
}

bool expr_eval(const expr *e, const expr_scope *scope, number *out, error *err) {
    if (expr_run(e->code, e->length, scope, out, err)) {
        return true;
    }
    if (err->kind == ERROR_INPUT) {
        error_add_context(err, "cannot compute \"%.200s\"", e->text);
        error_add_place(err, e->place);
    }
    return false;
}

/* Starts the message with the value, and with the expression where that says more. */
static void name_value(const expr *e, number value, error *err) {
    number_text text = number_format(value);
    if (strcmp(text.text, e->text) == 0) {
        error_set_at(err, e->place, "%s", text.text);
    } else {
        error_set_at(err, e->place, "\"%.200s\" is %s, which", e->text, text.text);
    }
}

bool expr_eval_count(const expr *e, const expr_scope *scope, uint64_t *out, error *err) {
    number value = {0};
    int64_t count = 0;
    if (!expr_eval(e, scope, &value, err)) {
        return false;
    }
    if (number_as_integer(value, &count) && count >= 0) {
        *out = (uint64_t)count;
        return true;
    }
    name_value(e, value, err);
    if (number_as_real(value) < 0) {
        error_append(err, " is negative; a count is needed");
    } else if (number_as_real(value) >= 0x1p63) {
        error_append(err, " overflows a count, which must be below 2**63");
    } else {
        error_append(err, " is not a whole number%s",
                     strchr(e->text, '/') != NULL ? "; \"//\" divides and rounds down" : "");
    }
    return false;
}

bool expr_eval_scalar(const expr *e, const expr_scope *scope, scalar_type type, void *out,
                      error *err) {
    number value = {0};
    if (!expr_eval(e, scope, &value, err)) {
        return false;
    }
    if (scalar_store(type, value, out)) {
        return true;
    }
    name_value(e, value, err);
    error_append(err, " does not fit the type %s", scalar_name(type));
    return false;
}

/* Saying what was read ----------------------------------------------------------------------- */

typedef struct {
    const expr *e;
    const expr_scope *scope;
    error *err;
    uint32_t shown;
} value_report;

static void report_name(value_report *report, const char *name) {
    error_append(report->err, "%s%s", report->shown++ == 0 ? " (" : ", ", name);
}

static void report_element(value_report *report, const expr_buffer *buffer, uint64_t position) {
    uint64_t indices[SHAPE_MAX_AXES] = {0};
    for (uint32_t axis = buffer->shape.rank; axis-- > 0;) {
        indices[axis] = position % buffer->stored.extent[axis];
        position /= buffer->stored.extent[axis];
    }
    report_name(report, buffer->name);
    for (uint32_t axis = 0; axis < buffer->shape.rank; axis++) {
        error_append(report->err, "%s%" PRIu64, axis == 0 ? "[" : ", ", indices[axis]);
    }
    error_append(report->err, "]");
}

static bool read_and_report(void *context, uint32_t buffer, uint64_t position, number *out,
                            error *err) {
    value_report *report = context;
    if (!report->scope->read_scalar(report->scope->context, buffer, position, out, err)) {
        return false;
    }
    for (uint32_t i = 0; i < report->e->length && report->shown < 2 * EXPR_NAMES_SHOWN; i++) {
        const instruction *at = &report->e->code[i];
        if (at->opcode == READ_ELEMENT && at->buffer->index == buffer) {
            report_element(report, at->buffer, position);
            error_append(report->err, " = %s", number_format(*out).text);
            break;
        }
    }
    return true;
}

void expr_append_values(const expr *e, const expr_scope *scope, error *err) {
    value_report report = {e, scope, err, 0};
    error ignored;
    number value = {0};
    if (scope != NULL && (e->uses & EXPR_USES_BUFFER) != 0) {
        expr_scope watched = *scope;
        watched.read_scalar = read_and_report;
        watched.context = &report;
        bool complete = expr_run(e->code, e->length, &watched, &value, &ignored);
        (void)complete; /* what was read before a failure is worth showing */
    }
    for (uint32_t i = 0; i < e->name_count; i++) {
        const instruction *push = &e->names[i].push;
        if ((scope != NULL || push->opcode == PUSH_CONSTANT)
            && expr_run(push, 1, scope, &value, &ignored)) {
            report_name(&report, e->names[i].name);
            error_append(err, " = %s", number_format(value).text);
        }
    }
    if (report.shown > 0) {
        error_append(err, ")");
    }
}
