/* The stored state with which a job that has `start` begins. Its parts are matched by name. */
#pragma once

#include "engine/engine.h"
#include "store/states/stored_state.h"

/* NULL where the buffer gets its own contents. */
const state_buffer *first_state_buffer(const state_contents *theirs, const job_buffer *own);

/* A `read` goes by its buffer's name; several into one buffer are matched in written order. */
uint64_t first_state_position(const job *j, const state_contents *theirs, const job_stage *own);

/* Fails with ERROR_INPUT, naming both, where the job and the state have one name for two things.
 * `holder` is the state's folder or job. */
MUST_USE bool first_state_check(const job *j, const state_contents *theirs, const char *holder,
                                error *err);

/* Opens and checks it, but for its checksum. Close it after a failure too. */
MUST_USE bool first_state_open(const job *j, const first_state *from, arena *a, stored_state *out,
                               error *err);
