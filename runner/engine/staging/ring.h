/* A fixed ring of staging blocks between the device and the writer thread. A block is free,
 * filling, sealed (its copies are still on the device) or being written. Each output has a region
 * of every block, so its frames lie side by side and reach the disk in one write. */
#pragma once

#include "engine/pace.h"
#include "engine/staging/block.h"
#include "store/results.h"

typedef struct ring_block ring_block;
typedef void piece_observer(void *context, const frame_piece *piece);

typedef struct {
    batcher *batch;
    const job *job;
    const plan_layout *layout;
    results *store; /* where full blocks go; until it is given, they are dropped */
    piece_observer *see;
    void *see_context;
    ring_block *blocks;
    uint64_t *shipped_bytes; /* by output */
    /* Blocks so far. Each is sealed, then shipped to the writer, then freed, and all in turn. */
    uint64_t sealed, shipped, freed;
    bool is_filling; /* the block after the sealed ones */
    uint64_t filling_since_ns;
    disk_pace pace;
    uint64_t transfers;
    uint64_t disk_wait_ns;
} block_ring;

MUST_USE bool ring_open(batcher *batch, const job *j, const plan_layout *layout, arena *a,
                        block_ring **out, error *err);

/* Shows each piece of a full block to `see`, until it is NULL again. */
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

/* Between batches: hands completed blocks to the writer, seals one that has its share or has
 * been slow to fill, and fails if the writer has. */
MUST_USE bool ring_tend(block_ring *ring, uint64_t now_ns, error *err);

/* Waits until every frame is written and every block free. */
MUST_USE bool ring_flush(block_ring *ring, error *err);

/* While all are free, the blocks carry other streams: any `turn` gives one of them. */
block *ring_spare_block(block_ring *ring, uint64_t turn);

/* The writer must have ended. Takes NULL. */
void ring_close(block_ring *ring);
