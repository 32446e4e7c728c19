/* A child with an open device. It runs one job and ends or, after a point of a sweep that it
 * finished cleanly, waits for the next. While it waits it has no lock, and no buffer. */
#pragma once

#include "admit/prepare.h"

typedef struct {
    arena arena;
    event_loop *loop;
    child process;
    const job_sweep *sweep;
    device_facts device;
    uint64_t context_bytes; /* what the driver keeps on a GPU between jobs */
    cache_need need;
    bool is_reused;
    uint64_t last_job_ns; /* then, what the steps and records of the job before took */
} worker;

/* A fresh worker inherits the job, and its lock. NULL if none can be started. */
worker *worker_start(const prepared *p, const engine_order *order, const folder_lock *lock,
                     error *err);

/* Whether a worker that waits can take the job. */
bool worker_suits(const worker *w, const prepared *p);

/* Gives it the job and the lock; false if it has gone. A worker that cannot run the job just as it
 * was admitted reports OUTCOME_STALE, and ends. */
MUST_USE bool worker_hand(worker *w, const prepared *p, const engine_order *order,
                          const folder_lock *lock);

/* True once the worker has ended, or has finished its job and waits. */
bool worker_is_through(const worker *w);

/* Then, its report; NULL if it failed or died, or found other devices than were assumed. */
const engine_report *worker_report(const worker *w);

/* And the most that it held for that job. */
uint64_t worker_peak_bytes(const worker *w);

/* Kills it if it still lives, and leaves NULL. Takes NULL. */
void worker_end(worker **w);
