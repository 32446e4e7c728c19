/* A worker's hold on its job's folder: outputs, the thread that writes them, and checkpoints.
 * The supervisor has locked the folder and checked its identity. All calls come from one thread,
 * and after `results_open` none of them allocates. */
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "model/output_spec.h"
#include "store/handover.h"
#include "store/lock.h"

typedef struct results results;

typedef struct {
    const folder_lock *lock; /* must outlive the results */
    digest identity;
    const output_spec *outputs;
    uint32_t output_count;
    uint64_t steps; /* of the whole job */
    /* The device and its driver, in words; may be NULL. A checkpoint keeps it, and resuming on
     * another, or with another version of clrunner, gives a warning. */
    const char *made_on;
    const logger *log;
    checkpoint_keeping keeping;
} results_request;

/* For the plan: the host memory of an open `results`, its thread and libraries included; the
 * most that an output of `frames` frames takes on disk; and one checkpoint's size. */
uint64_t results_memory_bytes(const output_spec *outputs, uint32_t output_count);
uint64_t results_output_disk_bytes(const output_spec *output, uint64_t frames);
uint64_t results_checkpoint_disk_bytes(uint64_t state_bytes, uint32_t output_count);

/* Finds the newest sound checkpoint, cuts the outputs back to it and fills `mark`; the caller then
 * takes the whole state through `results_restore`. In a folder that never recorded one, starts
 * the outputs afresh and leaves `resumed` false. */
MUST_USE bool results_open(const results_request *request, arena *a, results **out, bool *resumed,
                           checkpoint_mark *mark, error *err);
/* With NULL `bytes`, passes over so many. */
MUST_USE bool results_restore(results *r, void *bytes, uint64_t size_bytes, error *err);

typedef struct {
    const char *name;
    uint64_t window_bytes;
} restored_output;

/* The state that `results_restore` takes. The job may have had other outputs then. */
typedef struct {
    uint64_t bytes;
    restored_output *outputs; /* in the order of their names' bytes */
    uint32_t output_count;
} restored_state;

const restored_state *results_restored_state(const results *r);

/* Lets `results_restore` take the state of the newest checkpoint, written or resumed from. */
MUST_USE bool results_restore_again(results *r, error *err);

const file *results_folder(const results *r);

/* Hands pieces to the writer thread and returns at once, with a ticket above 0. They and their
 * bytes belong to the writer until that ticket has been waited for. Tickets finish in order, and
 * at most RESULTS_MAX_PENDING may be unfinished. */
uint64_t results_submit(results *r, const frame_piece *pieces, uint32_t count);

/* Fails, now and ever after, if the writer has failed. Ticket 0 only asks that, without waiting. */
MUST_USE bool results_wait(results *r, uint64_t ticket, error *err);

/* A checkpoint, when every ticket is finished and every frame whole: begin, which syncs the
 * outputs; write `state_bytes` bytes; commit. One that is never committed does no harm. */
MUST_USE bool results_checkpoint_begin(results *r, const checkpoint_mark *mark, error *err);
MUST_USE bool results_checkpoint_write(results *r, const void *bytes, uint64_t size_bytes,
                                       error *err);
MUST_USE bool results_checkpoint_commit(results *r, error *err);

/* When every ticket is finished: makes the outputs durable, then records the job as done. A single
 * array's step, in a table or a picture's name, is `mark->step`, which `results_last_step` gives
 * before any of its bytes are submitted. */
void results_last_step(results *r, uint64_t step);
MUST_USE bool results_finish(results *r, const checkpoint_mark *mark, error *err);

/* Ends the thread once it has written what was submitted, and closes the files. Takes NULL. */
void results_close(results *r);
