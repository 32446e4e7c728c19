/* A kernel stage whose arguments are matched with their declarations, and their values at a launch.
 * Nothing here allocates. `scope` may be NULL for a constant argument. */
#pragma once

#include "bind/signature.h"

/* One scalar of a value: a lane, a field, or all of it. */
typedef struct {
    job_scalar given;
    scalar_type type; /* what it is stored as */
    uint32_t offset_bytes;
} bound_field;

typedef struct {
    const declared_argument *declared;
    uint32_t buffer;           /* a pointer's or an image's; otherwise NO_INDEX */
    const bound_field *fields; /* a value's; for local memory one, its size */
    uint32_t field_count;
    uint64_t size_bytes; /* a value's, at most LIMIT_ARGUMENT_BYTES */
    uint32_t uses;       /* the fields' EXPR_USES_* bits; 0 if the argument is constant */
    sampler_spec sampler;
} bound_argument;

typedef struct {
    const kernel_signature *signature; /* NULL for a stage that is no kernel */
    const bound_argument *arguments;
    /* It may see how work-items are grouped: local memory, barriers or group built-ins. */
    bool observes_group;
    const char *ordered_atomic; /* one whose effect depends on the work-items' order, or NULL */
    bool has_loop;              /* so its length does not bound its time */
    uint64_t local_room_bytes;  /* the local memory that is left for arguments that change */
} bound_kernel;

/* Fails if a constant field of a value does not fit its type, or if the kernel would misread a
 * struct. With `doubts`, a misread that is not certain fails too. */
MUST_USE bool bound_argument_try_constants(const bound_argument *argument, bool doubts, error *err);

/* Takes a local argument's size from `room_bytes`; more than that is ERROR_REFUSED. */
MUST_USE bool bound_argument_take_local(const bound_argument *argument, const expr_scope *scope,
                                        uint64_t *room_bytes, error *err);

/* Whether the local arguments that change fit the device together, at this launch. A driver need
 * not check that before it runs the kernel. Allocates nothing. */
MUST_USE bool bound_kernel_check_local(const bound_kernel *kernel, const expr_scope *scope,
                                       error *err);

/* Sets a value or local argument from its expressions. */
MUST_USE bool bound_argument_set(const bound_argument *argument, const expr_scope *scope,
                                 device_kernel *kernel, uint32_t index, error *err);
