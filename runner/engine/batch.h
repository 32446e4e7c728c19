/* Commands go to the device in numbered batches, each ended by the one marker. While the host
 * waits for a batch, the device already has the next. */
#pragma once

#include "device/device.h"
#include "engine/engine.h"

typedef struct {
    device *device;
    engine_link *link;
    uint64_t open;          /* the batch that takes commands now; the first is 1 */
    uint64_t done;          /* this one and all before it have completed */
    uint64_t enqueued_step; /* steps that are wholly enqueued; the caller keeps it current */
    uint64_t marked_step;   /* the same, when the marker was placed */
    uint64_t marked_commands;
} batcher;

/* Waits for the batch before the open one, then marks the open one's end. */
MUST_USE bool batch_end(batcher *b, error *err);

/* Waits until that batch has completed. Batch 0 always has. */
MUST_USE bool batch_await(batcher *b, uint64_t batch, error *err);

/* Waits for every command so far. */
MUST_USE bool batch_drain(batcher *b, error *err);
bool batch_is_drained(const batcher *b);

/* Brackets a wait for the disk, or other work of the host's, so that it is not taken for a stall.
 */
void batch_pause_watch(batcher *b);
void batch_resume_watch(batcher *b);
