#include "job/steady_time.h"

#include "expr/expr_code.h"

#include <math.h>

/* constant + per_step * step + own * the var that is being set */
typedef struct {
    double constant, per_step, own;
} line;

static bool is_constant(line x) {
    return x.per_step == 0 && x.own == 0;
}

static line scaled(line x, double by) {
    return (line){x.constant * by, x.per_step * by, x.own * by};
}

/* Leaves the result in x[0]. */
static bool apply(const operation *op, line *x) {
    if (op == operation_infix("+") || op == operation_infix("-")) {
        line y = scaled(x[1], op == operation_infix("+") ? 1 : -1);
        *x = (line){x->constant + y.constant, x->per_step + y.per_step, x->own + y.own};
    } else if (op == operation_infix("*") && (is_constant(x[0]) || is_constant(x[1]))) {
        *x = is_constant(x[0]) ? scaled(x[1], x[0].constant) : scaled(x[0], x[1].constant);
    } else if (op == operation_infix("/") && is_constant(x[1])) {
        *x = scaled(x[0], 1 / x[1].constant);
    } else if (op == operation_prefix("-")) {
        *x = scaled(x[0], -1);
    } else {
        return false;
    }
    return true;
}

/* How many assignments before `finish` the var has. `last` is the last, if every step makes it
 * once. */
static uint32_t count_assignments(const job *j, uint32_t var, const expr **last) {
    uint32_t count = 0;
    for (uint32_t id = 0; id < j->stage_count; id++) {
        const job_stage *s = j->stages[id];
        if (s->kind == STAGE_READ && s->read.has_count && s->read.count == var) {
            *last = NULL;
            count++;
        }
        for (uint32_t i = 0;
             s->kind == STAGE_SET && s->section != SECTION_FINISH && i < s->set.count; i++) {
            if (s->set.items[i].var == var) {
                bool is_each_step = s->section == SECTION_LOOP && s->parent == NULL
                                    && s->when == NULL && s->every == 1;
                *last = is_each_step ? s->set.items[i].value : NULL;
                count++;
            }
        }
    }
    return count;
}

/* `var_line` gives a NaN for a var that follows no line. */
static bool as_line(const expr *e, line (*var_line)(const job *, uint32_t var, uint32_t own),
                    const job *j, uint32_t own, line *out) {
    line stack[EXPR_STACK_DEPTH] = {0};
    uint32_t depth = 0;
    for (const instruction *at = e->code; at < e->code + e->length; at++) {
        if (at->opcode == PUSH_CONSTANT) {
            stack[depth++] = (line){.constant = number_as_real(at->constant)};
        } else if (at->opcode == PUSH_STEP) {
            stack[depth++] = (line){.per_step = 1};
        } else if (at->opcode == PUSH_VAR) {
            stack[depth++] = var_line(j, at->argument, own);
        } else if (at->opcode == APPLY
                   && apply(at->operation, &stack[depth - at->operation->arity])) {
            depth -= at->operation->arity - 1;
        } else {
            return false;
        }
    }
    *out = stack[0];
    return isfinite(out->constant) && isfinite(out->per_step);
}

/* As an assignment to `own` reads it. */
static line var_in_assignment(const job *j, uint32_t var, uint32_t own) {
    const expr *ignored = NULL;
    return var == own ? (line){.own = 1}
           : count_assignments(j, var, &ignored) == 0
               ? (line){.constant = number_as_real(j->vars[var].value)}
               : (line){.constant = NAN};
}

/* After whole steps. With `start`, its first value is the parent's, which is not known here. */
static line var_after_steps(const job *j, uint32_t var, uint32_t own) {
    (void)own;
    const expr *value = NULL;
    uint32_t count = count_assignments(j, var, &value);
    double first = j->start.is_given ? NAN : number_as_real(j->vars[var].value);
    line set = {.own = 1};
    if (count > 1
        || (count == 1 && (value == NULL || !as_line(value, var_in_assignment, j, var, &set)))) {
        return (line){.constant = NAN};
    }
    if (set.own == 1 && set.per_step == 0) { /* t + dt */
        return (line){first, .per_step = set.constant};
    }
    bool is_from_step = set.own == 0 && set.constant == first + set.per_step; /* (step + 1) * dt */
    return (line){is_from_step ? first : NAN, .per_step = set.per_step};
}

bool expression_is_steady(const job *j, const expr *e, double *start, double *per_step) {
    line found = {0};
    bool is_steady = as_line(e, var_after_steps, j, NO_INDEX, &found);
    *start = found.constant;
    *per_step = found.per_step;
    return is_steady;
}
