/* The values that change while a job runs, as an expression reads them. */
#pragma once

#include "base/error.h"
#include "model/number.h"

typedef struct {
    int64_t step;
    const number *vars;      /* by index in the job's vars */
    const int64_t *counters; /* by the `repeat`'s depth, the outermost first */
    const int64_t *indices;  /* i0, i1, …, for `init` */
    /* Reads one scalar; `scalar_index` is in bounds and counts stored lanes. */
    bool (*read_scalar)(void *context, uint32_t buffer, uint64_t scalar_index, number *out,
                        error *err);
    void *context;
} expr_scope;
