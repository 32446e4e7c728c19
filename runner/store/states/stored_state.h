/* Reads the states in a job's folder, with no job file and no lock. Nothing is changed, and a state
 * that is open stays whole even if the running job deletes its checkpoint. */
#pragma once

#include "store/progress_record.h"
#include "store/states/state_contents.h"

/* In place of a step. */
#define STATE_NEWEST UINT64_MAX
#define STATE_OF_FAILURE (UINT64_MAX - 1) /* at which a `require` failed */

typedef struct {
    uint64_t step;
    uint64_t generation;
    int64_t recorded_at;
    uint64_t bytes; /* of the state */
} kept_state;

typedef struct {
    kept_state *items; /* by ascending step, one for each */
    uint32_t count;
} kept_states;

/* The checkpoints whose records can be read. Their states are not checked. */
MUST_USE bool stored_state_list(const file *folder, arena *a, kept_states *out, error *err);

/* `(stored_state){0}` is closed. It must not move while it is open. */
typedef struct {
    stored_progress head;    /* with the step, and the outputs that the job had then */
    state_contents contents; /* with the vars' values and the `read` positions of this state */
    digest origin;           /* of the results: see `claim_origin` */
    uint64_t checksum;       /* of the whole state, as it is stored */
    bool sums_values;        /* the caller's to set, before it reads: see `stored_state_values` */
    /* The reader's own. */
    file_name name;
    file file;
    uint64_t word_bytes; /* before the buffers */
    checksum sum;        /* of what has been read */
    checksum values;     /* the same without the outputs' words */
} stored_state;

/* Fails with ERROR_INPUT if there is no such state, naming those that there are, or if its record
 * is damaged: it never takes another in its place. `folder` must outlive it. Close it after a
 * failure too. */
MUST_USE bool stored_state_open(const file *folder, uint64_t step, arena *a, stored_state *s,
                                error *err);

/* Reads part of one of `s->contents.buffers`, and allocates nothing. Reads go forwards through the
 * state, so buffers come in the order of their names; any may be left out. */
MUST_USE bool stored_state_read(stored_state *s, const state_buffer *buffer, uint64_t offset_bytes,
                                void *bytes, uint64_t size_bytes, error *err);

/* Reads the rest, and fails with ERROR_INPUT unless the whole state matches its checksum. Until
 * then no value of it may be trusted, the vars' included. */
MUST_USE bool stored_state_check(stored_state *s, error *err);

/* After that check, with `sums_values`: a checksum of the vars, positions and buffers. Unlike the
 * stored one, it does not depend on which outputs the job had. */
uint64_t stored_state_values(const stored_state *s);

void stored_state_close(stored_state *s);
