/* One job that runs: its lock, its workers one after another, and its records. */
#pragma once

#include "service/running_job_state.h"

/* Takes the lock and claims the folder; `out` lives in the job's arena, and is NULL if the job
 * turns out to be done. Unless it is handed to a worker, a fresh one starts when it is tended. */
MUST_USE bool running_job_open(queue *q, prepared *p, uint64_t growth_bytes, running_job **out,
                               error *err);

/* Does what is due, and gives the time when more will be. Never waits for an event. A job
 * that is over may leave a worker that waits, for the caller to take. */
uint64_t running_job_tend(running_job *s, uint64_t now_ns);
