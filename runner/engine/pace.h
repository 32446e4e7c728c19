/* How much work goes into a batch. A batch is bounded in commands, for the queue's memory; in time,
 * for a prompt stop; and by the growth of memory seen so far, so that a leak is met in time.
 * Pure arithmetic: the caller brings the clock and the readings. */
#pragma once

#include "base/common.h"

/* Work is commands, and also steps that take none of their own, and so no room in the queue. */
#define PACE_MOST_WORK 2048

typedef struct {
    uint64_t most_work;
    uint64_t room_bytes; /* how far memory may grow; half of it is the alarm */
    uint64_t first_bytes;

    uint64_t work; /* the length of the next batch */
    bool cautious; /* batches are slow or unknown, so none should be queued behind another */
    bool outgrown;

    uint64_t earlier_work;
    uint64_t last_ns;
    uint64_t last_bytes;
    uint64_t slow_until_ns;
    uint64_t bytes_per_work;
} pace;

void pace_begin(pace *p, uint64_t most_work, uint64_t room_bytes, uint64_t resident_bytes,
                uint64_t now_ns);

/* Work of unknown cost comes next: batches start short again. */
void pace_restart(pace *p);

/* Time has passed that no batch took. */
void pace_skip_time(pace *p, uint64_t now_ns);

/* A batch of `work` commands has been ended, and it or the one before it waited for. */
void pace_observe(pace *p, uint64_t work, uint64_t now_ns, uint64_t resident_bytes);

/* The commands of a round that the host waits out with nothing queued behind it. It takes the
 * memory of two batches, and the time of so many. */
uint64_t pace_round_work(const pace *p, uint64_t batches);

/* How many bytes of frames go into a staging block, so that the writer's queue is short in time. */
typedef struct {
    uint64_t block_bytes; /* a block takes no further frame once it holds so many */
    bool cautious;        /* single frames are slow, so none should be queued behind another */
} disk_pace;

disk_pace disk_pace_begin(void);

/* A block of `bytes` has been written. `late_ns` is the time from its handing over until then, or 0
 * if the writer was through before the block was needed again. */
void disk_pace_observe(disk_pace *p, uint64_t bytes, uint64_t late_ns);
