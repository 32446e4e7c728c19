/* A `read` stage's file, on its way through a few blocks. The host fills one while the device
 * works through the pieces of those before it. */
#pragma once

#include "engine/staging/block.h"
#include "input/input.h"

typedef struct {
    const job_stage *stage;
    const job_buffer *buffer;
    const char *path;
    const plan_layout *layout;
    data_reader *reader;
    block *blocks;
    uint64_t turn;
    uint64_t position;   /* the next element that the stage takes; checkpoints keep it */
    uint64_t held_first; /* the elements in the current block */
    uint64_t held_count;
} feed;

MUST_USE bool feed_open(batcher *batch, const engine_job *what, const job_stage *stage,
                        const plan_layout *layout, arena *a, feed *out, error *err);

/* Enqueues the copy of the next piece. `stored` is how many of its elements are the file's. */
MUST_USE bool feed_next(batcher *batch, feed *f, device_memory *to, uint64_t *stored, error *err);

/* The file's elements that have not been taken. */
uint64_t feed_left(const feed *f);

/* Takes a feed that was never opened. */
void feed_close(batcher *batch, feed *f);
