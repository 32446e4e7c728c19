/* What is known of one job that runs. */
#pragma once

#include "report/rate_meter.h"
#include "service/queue.h"
#include "service/share.h"
#include "service/worker.h"
#include "store/lock.h"

#include <time.h>

/* Why the supervisor has killed the worker. */
typedef enum {
    KILLED_NOT,
    KILLED_FOR_MEMORY,
    KILLED_FOR_CARD,
    KILLED_FOR_STALL,
    KILLED_IN_HASTE
} kill_reason;

typedef struct running_job {
    prepared *job;
    queue *queue;
    footprint reserved; /* the plan's, and the growth that it was given */

    folder_lock lock;
    engine_order order;
    worker *worker; /* NULL while the next one waits for `start_due_ns` */
    uint64_t start_due_ns;
    /* A point of a sweep may be opened ahead, and wait for the worker of its leader. */
    struct running_job *leader, *follower;
    uint64_t quiet_until_ns; /* a job that ends sooner is neither sampled nor recorded before */
    uint32_t deaths;         /* since the last progress */

    uint64_t worker_bytes; /* in RAM */
    uint64_t card_bytes;   /* on a discrete GPU; 0 where nothing tells */
    kill_reason killed;
    uint64_t allowed_bytes; /* what it was killed for passing */
    uint64_t sample_due_ns;
    uint64_t loading_ns;    /* when a worker was last seen starting */
    uint64_t moved_ns;      /* when the device was last seen to get on */
    uint64_t busy_since_ns; /* the link's, then */
    uint64_t abandon_ns;    /* when a stop waits no longer for a queue; 0 before the stop */

    /* Stored results may prove damaged once the worker reads them, and then stay as they are. So
     * over them job.json waits until the worker has started, and the status at most a second. */
    bool has_recorded;
    bool has_source; /* the copy of the job, which waits likewise */
    job_status status;
    status_meter meter;
    uint64_t status_due_ns;
    uint64_t view_due_ns;
    uint64_t began_ns;
    uint64_t first_step;

    bool is_over;
    bool goes_back; /* it is over, and should be prepared again */
    exit_status outcome;
} running_job;
