/* What a job's stored state is made of. The claim's identity says it all: it has a part for each
 * var, buffer and `read` stage, with the kind, type and shape in words. */
#pragma once

#include "store/claim.h"

typedef struct {
    const char *name;
    number value;
} state_var;

typedef struct {
    const char *buffer; /* that it reads into */
    uint32_t stage;     /* its id */
    uint64_t position;
} state_read;

typedef struct {
    const char *name;
    element_type type;
    shape shape;
    bool is_complex;
    uint64_t bytes;        /* as on the device, where a three-vector has four lanes */
    uint64_t offset_bytes; /* from the first buffer's first byte */
} state_buffer;

/* Each list is in the stored order. Scratch buffers are no part of it. */
typedef struct {
    state_var *vars; /* with their first values, which give their kinds */
    state_read *reads;
    state_buffer *buffers;
    uint32_t var_count, read_count, buffer_count;
    uint64_t buffer_bytes; /* of them all */
} state_contents;

/* Fails with ERROR_INPUT on a buffer of a type that this clrunner does not know. */
MUST_USE bool state_contents_of(const claim *c, arena *a, state_contents *out, error *err);

/* NULL if there is none. */
const state_buffer *state_find_buffer(const state_contents *contents, const char *name);
const state_var *state_find_var(const state_contents *contents, const char *name);

/* The NAME of a part that is called `KIND "NAME"`, perhaps with more behind; otherwise NULL. */
const char *identity_part_subject(const identity_part *part, const char *kind, arena *a);
