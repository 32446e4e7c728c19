/* The OpenCL C of the built-in kernels. It holds no size, so a sweep over sizes compiles once. */
#pragma once

#include "base/text.h"
#include "job/job.h"
#include "model/device_facts.h"

typedef enum {
    BUILTIN_EXTRACT,
    BUILTIN_NARROW_SEARCH, /* `argmin` or `argmax`, where a term and its position fit in one long */
    BUILTIN_POINTS,
    BUILTIN_WINDOW,
    BUILTIN_ROW,
} builtin_kind;

/* What one kernel does. With REDUCE_NONE it only moves scalars, and `source` is an integer type. */
typedef struct {
    reduce_op op;
    scalar_type source;
    scalar_type result;
    builtin_kind kind;
} builtin_variant;

/* The unsigned type of the same size. */
scalar_type builtin_bits_of(scalar_type type);

static inline builtin_variant builtin_reduction_variant(const extract *how) {
    bool is_narrow = reduce_op_finds(how->op) && scalar_bytes(how->source) <= 4
                     && shape_count(&how->along.shape) <= UINT32_MAX;
    return (builtin_variant){how->op, how->source, how->result,
                             is_narrow ? BUILTIN_NARROW_SEARCH : BUILTIN_EXTRACT};
}

static inline builtin_variant builtin_window_variant(const job_output *output) {
    return (builtin_variant){output->over.op, output->how.result, output->spec.scalar,
                             BUILTIN_WINDOW};
}

/* The kernel of variant i is named so, with i behind it. */
#define BUILTIN_KERNEL_PREFIX "clrunner_extract_"

const char *builtin_text(const builtin_variant *variants, uint32_t count, const device_facts *facts,
                         arena *a);

/* For another kernel that must reduce alike: the macros that kernels/reduce.cl lists. They name the
 * pointers `from`, `other` and `to`. Without doubles, only the built-in kernels have a `wide`. */
void builtin_define_wide(text *t, bool has_double);
void builtin_define_formulas(text *t, builtin_variant v, bool has_double);
/* Likewise those of kernels/window.cl, which name `from` and `window`. */
void builtin_define_window(text *t, builtin_variant v, bool has_double);
void builtin_undefine_formulas(text *t);
/* The functions that `std`, and a window's `mean`, call. They need a `wide`. */
void builtin_define_statistics(text *t);
