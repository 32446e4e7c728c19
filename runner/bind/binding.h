/* A job's kernel stages, each argument matched with its declaration and checked. Calls no OpenCL.
 */
#pragma once

#include "bind/bound_kernel.h"
#include "job/loop.h"
#include "source/source.h"

typedef struct {
    const bound_kernel *kernels; /* by stage id */
    const loop_stage *loop;      /* by stage id */
    const char *variable;        /* one that may change and outlives a launch, or NULL */
    const image_spec *images;    /* by buffer; NULL if the job has none */
} program_binding;

/* Whether its atomics let the order of its work-items show in the results. */
bool bound_kernel_is_unrepeatable(const bound_kernel *kernel, const loop_stage *stage);

/* Also checks every constant argument and range against the kernel and the device. What no device
 * could run is bad input; what is past this one's limits is ERROR_REFUSED. */
MUST_USE bool program_bind(const job *j, const program_source *source,
                           const program_signatures *signatures, const device_facts *facts,
                           arena *a, program_binding *out, error *err);
