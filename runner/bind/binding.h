/* A job's kernel stages, each argument matched with its declaration and checked. Calls no OpenCL.
 */
#pragma once

#include "bind/bound_argument.h"
#include "job/loop.h"

typedef struct {
    const kernel_signature *signature; /* NULL for a stage that is no kernel */
    const bound_argument *arguments;
    /* It may see how work-items are grouped: local memory, barriers or group built-ins. */
    bool observes_group;
    bool has_loop;             /* so its length does not bound its time */
    uint64_t local_room_bytes; /* the local memory that is left for arguments that change */
} bound_kernel;

typedef struct {
    const bound_kernel *kernels; /* by stage id */
    const loop_stage *loop;      /* by stage id */
} program_binding;

/* Also checks every constant argument and range against the kernel and the device. What no device
 * could run is bad input; what is past this one's limits is ERROR_REFUSED. */
MUST_USE bool program_bind(const job *j, const program_source *source,
                           const program_signatures *signatures, const device_facts *facts,
                           arena *a, program_binding *out, error *err);

/* Whether the local arguments that change fit the device together, at this launch. A driver need
 * not check that before it runs the kernel. Allocates nothing. */
MUST_USE bool bound_kernel_check_local(const bound_kernel *kernel, const expr_scope *scope,
                                       error *err);
