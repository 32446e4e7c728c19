/* A checked expression. Params and buffer extents are folded in when it is compiled, so what is
 * left to supply is what changes while a job runs. Evaluation allocates nothing. */
#pragma once

#include "expr/expr_scope.h"
#include "model/element.h"

typedef struct expr expr;

enum {
    EXPR_USES_STEP = 1 << 0,
    EXPR_USES_VAR = 1 << 1,
    EXPR_USES_COUNTER = 1 << 2,
    EXPR_USES_INDEX = 1 << 3,
    EXPR_USES_BUFFER = 1 << 4, /* an element of one, so the host waits for the device */
};

/* EXPR_USES_* bits; 0 for a constant. */
uint32_t expr_uses(const expr *e);

/* Whether the whole expression is `step`. */
bool expr_is_bare_step(const expr *e);

/* Whether a swept param went into it, also by way of another param or a buffer's extent. */
bool expr_is_swept(const expr *e);

const char *expr_text(const expr *e);
source_place expr_place(const expr *e);

/* A failure is bad input at the expression's place, unless `read_scalar` failed.
 * `scope` may be NULL for a constant. */
MUST_USE bool expr_eval(const expr *e, const expr_scope *scope, number *out, error *err);

/* Also fails unless the value is whole and not negative. */
MUST_USE bool expr_eval_count(const expr *e, const expr_scope *scope, uint64_t *out, error *err);

/* Writes the value as a `type`, or fails if it does not fit. */
MUST_USE bool expr_eval_scalar(const expr *e, const expr_scope *scope, scalar_type type, void *out,
                               error *err);

/* Appends to the error the names and elements that `e` reads, with their values:
 * " (t = 0.5, residual[0] = nan, limit = 10)". */
void expr_append_values(const expr *e, const expr_scope *scope, error *err);
