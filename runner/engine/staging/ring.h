/* A fixed ring of staging blocks between the device and the writer thread. A block is free,
 * filling, sealed (its copies are still on the device) or being written. Each output has a region
 * of every block, so its frames lie side by side and reach the disk in one write. */
#pragma once

#include "engine/staging/block.h"
#include "store/results.h"

typedef struct block_ring block_ring;

MUST_USE bool ring_open(batcher *batch, const job *j, const plan_layout *layout, arena *a,
                        block_ring **out, error *err);

/* Where full blocks go. Until it is given, they are dropped. */
void ring_attach(block_ring *ring, results *store);

/* Shows each piece of a full block to `see`, until it is NULL again. */
typedef void piece_observer(void *context, const frame_piece *piece);
void ring_divert(block_ring *ring, piece_observer *see, void *context);

/* What is left of an output's region in the block being filled. */
typedef struct {
    device_memory *memory;
    uint64_t offset_bytes;
    void *host; /* for a var, where its next frame goes */
    uint64_t bytes;
    uint64_t step_slots;
} ring_room;

/* Gives room for at least one byte and one listed step, where the output has such. Moves on to the
 * next block if need be, and waits for it. */
MUST_USE bool ring_find_room(block_ring *ring, uint32_t output, ring_room *out, error *err);

/* These take from the room that was just found. */
void ring_take_bytes(block_ring *ring, uint32_t output, uint64_t bytes);
void ring_list_step(block_ring *ring, uint32_t output, uint64_t step);

/* Ends the filling of the current block, if it holds anything. */
MUST_USE bool ring_seal(block_ring *ring, error *err);

/* Between batches: hands completed blocks to the writer, seals one that has been slow to fill, and
 * fails if the writer has. */
MUST_USE bool ring_tend(block_ring *ring, uint64_t now_ns, error *err);

/* Waits until every frame is written and every block free. */
MUST_USE bool ring_flush(block_ring *ring, error *err);

/* While all are free, the blocks carry other streams: any `turn` gives one of them. */
block *ring_spare_block(block_ring *ring, uint64_t turn);

uint64_t ring_transfer_count(const block_ring *ring);
uint64_t ring_disk_wait_ns(const block_ring *ring);

/* The writer must have ended. Takes NULL. */
void ring_close(block_ring *ring);
