/* Device memory that the host can read or write in one transfer. Where the two share memory the
 * block is mapped; a discrete GPU's block has a pinned twin on the host. */
#pragma once

#include "engine/batch.h"

typedef struct {
    device_memory *memory;
    device_memory *twin;
    void *pinned;        /* the twin's bytes, mapped for good */
    void *host;          /* while the host holds the block, its bytes */
    uint64_t last_batch; /* the last that uses it; whoever enqueues a command on it says so */
    bool is_amended;     /* the host writes to what it has fetched */
} block;

/* Allocates the block and touches every byte. */
MUST_USE bool block_create(batcher *batch, uint64_t size_bytes, block *out, error *err);

/* Waits for the block's commands, then brings its first bytes to `host`. */
MUST_USE bool block_fetch(batcher *batch, block *b, uint64_t size_bytes, error *err);

/* Ends a fetch, if there was one. */
MUST_USE bool block_release(batcher *batch, block *b, error *err);

/* Waits likewise, then gives the host room to write; `block_send` hands those bytes over. */
MUST_USE bool block_borrow(batcher *batch, block *b, uint64_t size_bytes, error *err);
MUST_USE bool block_send(batcher *batch, block *b, uint64_t size_bytes, error *err);

/* Ends every mapping, before the device is closed. */
void block_close(batcher *batch, block *b);
