/* One job that runs: its lock, its workers one after another, and its records. */
#pragma once

#include "service/running_job_state.h"

/* Points that take less than this are opened ahead, and wait at most twice as long. */
#define SHORT_POINT_NS (500 * MILLISECOND_NS)

/* Takes the lock and claims the folder; `out` lives in the job's arena, and is NULL if the job
 * turns out to be done. Unless it is handed to a worker, a fresh one starts when it is tended.
 * With a `leader`, it waits and takes that job's worker the moment it is free, or else goes back to
 * its queue. It must be tended after its leader. */
MUST_USE bool running_job_open(queue *q, prepared *p, uint64_t growth_bytes, running_job *leader,
                               running_job **out, error *err);

/* Does what is due, and gives the time when more will be. Never waits for an event. A job
 * that is over may leave a worker that waits, for the caller to take. */
uint64_t running_job_tend(running_job *s, uint64_t now_ns);
