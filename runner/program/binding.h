/* A job's kernel stages, each argument matched with its declaration and checked. Calls no OpenCL.
 */
#pragma once

#include "program/signature.h"

/* One scalar of a value: a lane, a field, or all of it. */
typedef struct {
    job_scalar given;
    scalar_type type; /* what it is stored as */
    uint32_t offset_bytes;
} bound_field;

typedef struct {
    const declared_argument *declared;
    uint32_t buffer;           /* a pointer's */
    const bound_field *fields; /* a value's; for local memory one, its size */
    uint32_t field_count;
    uint64_t size_bytes; /* a value's; for local memory, the most that there is room for */
    uint32_t uses;       /* the fields' EXPR_USES_* bits; 0 if the argument is constant */
} bound_argument;

typedef struct {
    const kernel_signature *signature; /* NULL for a stage that is no kernel */
    const bound_argument *arguments;
    /* It may see how work-items are grouped: local memory, barriers or group built-ins. */
    bool observes_group;
    bool has_loop; /* so its length does not bound its time */
} bound_kernel;

typedef struct {
    const bound_kernel *kernels; /* by stage id */
    const index_list *mentions;  /* by stage id: the stage's own, and buffers bound by name */
} program_binding;

/* Also checks every constant argument and range against the kernel and the device. What no device
 * could run is bad input; what is past this one's limits is ERROR_REFUSED. */
MUST_USE bool program_bind(const job *j, const program_source *source,
                           const program_signatures *signatures, const device_facts *facts,
                           arena *a, program_binding *out, error *err);

/* Writes a value's `size_bytes`, at most LIMIT_ARGUMENT_BYTES. Here and below, `scope` may be NULL
 * for a constant argument. */
MUST_USE bool bound_argument_value(const bound_argument *argument, const expr_scope *scope,
                                   void *out, error *err);
MUST_USE bool bound_argument_local_bytes(const bound_argument *argument, const expr_scope *scope,
                                         uint64_t *size_bytes, error *err);

/* Sets a value or local argument from its expressions. Allocates nothing. */
MUST_USE bool bound_argument_set(const bound_argument *argument, const expr_scope *scope,
                                 device_kernel *kernel, uint32_t index, error *err);
