/* The OpenCL C of the built-in kernels. It holds no size, so a sweep over sizes compiles once. */
#pragma once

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
