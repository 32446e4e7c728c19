/* The job or the folder from whose state a job starts. Nothing here needs the parent's files once
 * the job has a checkpoint of its own. */
#pragma once

#include "engine/engine.h"
#include "store/history/starting_state.h"
#include "supervisor/workload.h"

/* A job that has `start`. */
typedef struct {
    workload *workload;
    uint32_t entry;
    const job *job;
    const char *folder;
    arena *arena;
} branch;

/* Holds the job's buffers and vars against its parent's, and finds a state for trials to begin
 * with: the parent's, else the job's own, else none. A job of the file need not have run yet. */
MUST_USE bool parent_check(const branch *b, first_state *for_trials, error *err);

/* False while that is not known. */
bool parent_identify(const branch *b, starting_state *out);

/* For a job that is about to start: fails unless the state that identified it is there, or is no
 * longer needed. `identified` is NULL if there was none. */
MUST_USE bool parent_prove(const branch *b, const starting_state *identified, first_state *out,
                           error *err);

/* For a job that has results: fails with ERROR_INPUT if the state that identifies it is there, with
 * other bytes than they began with. */
MUST_USE bool parent_check_bytes(const branch *b, const starting_state *identified, error *err);

/* Adds to the refusal of results that started from another step of the same parent. */
void parent_advise(const branch *b, const starting_state *identified, error *err);
