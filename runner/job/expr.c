#include "job/expr_code.h"

#include "base/checked.h"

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

/* Running ------------------------------------------------------------------------------------ */

static uint64_t stored_extent(const expr_buffer *buffer, uint32_t axis) {
    return axis + 1 == buffer->shape.rank ? buffer->stored_lanes : buffer->shape.extent[axis];
}

bool expr_buffer_locate(const expr_buffer *buffer, const number *indices, uint64_t *out,
                        error *err) {
    *out = 0;
    for (uint32_t axis = 0; axis < buffer->shape.rank; axis++) {
        uint64_t extent = buffer->shape.extent[axis];
        int64_t index = 0;
        uint64_t position = 0;
        if (!number_as_integer(indices[axis], &index) || !checked_index(index, extent, &position)) {
            return fail(err, ERROR_INPUT,
                        "%s is no index of \"%s\", whose axis %" PRIu32 " has length %" PRIu64,
                        number_format(indices[axis]).text, buffer->name, axis, extent);
        }
        *out = *out * stored_extent(buffer, axis) + position;
    }
    return true;
}

/* What one run of the code does about elements of 2**63 or more. */
typedef struct {
    bool as_doubles;
    bool were_read;
    bool overflowed;
} large_elements;

/* Replaces the indices with the element. */
static bool read_element(const expr_buffer *buffer, const expr_scope *scope, large_elements *large,
                         number *indices, error *err) {
    uint64_t position = 0;
    if (!expr_buffer_locate(buffer, indices, &position, err)
        || !scope->read_scalar(scope->context, buffer->index, position, indices, err)) {
        return false;
    }
    large->were_read |= indices->is_large;
    if (indices->is_large && large->as_doubles) {
        *indices = real_number(number_as_real(*indices));
    }
    return true;
}

/* ULONG_MAX in a buffer equals 2.0**64 - 1, as it does in C. */
static const char *apply(const operation *op, large_elements *large, number *x) {
    if (large->were_read && op->binds == BINDS_COMPARISON
        && ((x[0].is_large && x[1].is_real) || (x[0].is_real && x[1].is_large))) {
        x[0] = real_number(number_as_real(x[0]));
        x[1] = real_number(number_as_real(x[1]));
    }
    const char *problem = op->apply(x);
    large->overflowed = problem != NULL && operation_is_overflow(problem);
    return problem;
}

/* Takes two numbers and leaves one. Returns whether the chain of comparisons goes on. */
static bool compare_link(const operation *comparison, large_elements *large, number *x) {
    number right = x[1];
    (void)apply(comparison, large, x);
    if (!number_is_true(x[0])) {
        return false;
    }
    x[0] = right;
    return true;
}

/* The compiler has balanced the stack and asked for no more than the scope has, which the analyser
 * cannot know. */
/* NOLINTBEGIN(clang-analyzer-core.*) */
static uint32_t branch(const instruction *at, large_elements *large, number **top) {
    bool jumps = true;
    if (at->opcode == COMPARE_OR_JUMP) {
        *top -= 1;
        jumps = !compare_link(at->operation, large, *top - 1);
    } else if (at->opcode != JUMP) {
        jumps = number_is_true((*top)[-1]) == (at->opcode == JUMP_IF_TRUE_ELSE_POP);
        *top -= !jumps || at->opcode == POP_AND_JUMP_IF_FALSE;
    }
    return jumps ? at->argument : 0;
}

static bool run_once(const instruction *code, uint32_t length, const expr_scope *scope,
                     large_elements *large, number *out, error *err) {
    number stack[EXPR_STACK_DEPTH];
    stack[0] = integer_number(0);
    number *top = stack; /* the first free place */
    for (const instruction *at = code; at < code + length; at++) {
        switch (at->opcode) {
        case PUSH_CONSTANT: *top++ = at->constant; break;
        case PUSH_STEP: *top++ = integer_number(scope->step); break;
        case PUSH_VAR: *top++ = scope->vars[at->argument]; break;
        case PUSH_COUNTER: *top++ = integer_number(scope->counters[at->argument]); break;
        case PUSH_INDEX: *top++ = integer_number(scope->indices[at->argument]); break;
        case READ_ELEMENT:
            top -= at->buffer->shape.rank;
            if (!read_element(at->buffer, scope, large, top++, err)) {
                return false;
            }
            break;
        case APPLY: {
            top -= at->operation->arity;
            const char *problem = apply(at->operation, large, top++);
            if (problem != NULL) {
                return fail(err, ERROR_INPUT, "%s", problem);
            }
            break;
        }
        default: at += branch(at, large, &top); break;
        }
    }
    *out = stack[0];
    return true;
}
/* NOLINTEND(clang-analyzer-core.*) */

/* Kernels mark "none yet" with ULONG_MAX, and arithmetic on that must not end a job. */
bool expr_run(const instruction *code, uint32_t length, const expr_scope *scope, number *out,
              error *err) {
    large_elements large = {0};
    if (run_once(code, length, scope, &large, out, err)) {
        return true;
    }
    large.as_doubles = true;
    return large.were_read && large.overflowed && run_once(code, length, scope, &large, out, err);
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
        indices[axis] = position % stored_extent(buffer, axis);
        position /= stored_extent(buffer, axis);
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
