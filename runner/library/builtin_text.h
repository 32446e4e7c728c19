/* The OpenCL C of the built-in kernels. It holds no size, so a sweep over sizes compiles once. */
#pragma once

#include "base/text.h"
#include "job/job.h"
#include "model/device_facts.h"

/* What one kernel does. With REDUCE_NONE it gathers, and `source` is an integer type. */
typedef struct {
    reduce_op op;
    scalar_type source;
    scalar_type result;
} builtin_variant;

/* The kernel of variant i is named so, with i behind it. */
#define BUILTIN_KERNEL_PREFIX "clrunner_extract_"

const char *builtin_text(const builtin_variant *variants, uint32_t count, const device_facts *facts,
                         arena *a);

/* For another kernel that must reduce alike: the macros that kernels/reduce.cl lists. They name the
 * pointers `from`, `other` and `to`. Without doubles, only the built-in kernels have a `wide`. */
void builtin_define_wide(text *t, bool has_double);
void builtin_define_formulas(text *t, builtin_variant v, bool has_double);
void builtin_undefine_formulas(text *t);
