/* An argument that has been matched with its declaration, and its value at a launch. Nothing here
 * allocates. `scope` may be NULL for a constant argument. */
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
    uint32_t buffer;           /* a pointer's */
    const bound_field *fields; /* a value's; for local memory one, its size */
    uint32_t field_count;
    uint64_t size_bytes; /* a value's, at most LIMIT_ARGUMENT_BYTES */
    uint32_t uses;       /* the fields' EXPR_USES_* bits; 0 if the argument is constant */
} bound_argument;

/* Fails if a constant field of a value does not fit its type. */
MUST_USE bool bound_argument_try_constants(const bound_argument *argument, error *err);

/* Takes a local argument's size from `room_bytes`; more than that is ERROR_REFUSED. */
MUST_USE bool bound_argument_take_local(const bound_argument *argument, const expr_scope *scope,
                                        uint64_t *room_bytes, error *err);

/* Sets a value or local argument from its expressions. */
MUST_USE bool bound_argument_set(const bound_argument *argument, const expr_scope *scope,
                                 device_kernel *kernel, uint32_t index, error *err);
