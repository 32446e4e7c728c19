/* The jobs that run side by side, under one budget and over the devices that match. */
#pragma once

#include "service/running_job.h"

/* `(pool){.supervisor = s, .progress = p}` is an empty one. */
typedef struct {
    supervisor *supervisor;
    progress *progress;
    running_job *jobs[2 * LIMIT_PARALLEL]; /* each that runs may have a follower */
    uint32_t count;
    worker *idle[LIMIT_PARALLEL]; /* they have finished a point of a sweep, and wait for the next */
    uint32_t idle_count;
} pool;

bool pool_has_free_place(const pool *c);

typedef enum {
    OFFER_TAKEN,   /* the job runs, or has been settled */
    OFFER_PUT_OFF, /* its devices or its folder are in use; later jobs may go first */
    OFFER_NO_ROOM, /* it waits for memory, and later jobs must wait behind it, or it would starve */
} offer_answer;

/* Prepares the entry and starts it, if it can start now. */
offer_answer pool_offer(pool *c, queue *q, uint32_t entry);

/* Opens the points that come after short ones, so that the records and syncs at either end of a
 * point overlap with its neighbours' steps. */
void pool_line_up(pool *c);

/* Call it when every job that can start has started: no work will come for idle workers. */
void pool_end_offers(pool *c);

/* The event loop's `tend`. */
uint64_t pool_tend(void *context, uint64_t now_ns);

/* Lets the cache be trimmed of all that the running jobs do not need, unless one is loading. */
void pool_leave_cache(pool *c);

/* Hands the jobs that are over back to their queues. Says whether there were any. */
bool pool_retire(pool *c);
