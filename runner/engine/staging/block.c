#include "engine/staging/block.h"

#include <string.h>

bool block_create(batcher *batch, uint64_t size_bytes, block *out, error *err) {
    device *d = batch->device;
    bool shared = device_facts_of(d)->shares_host_memory;
    *out = (block){.last_batch = batch->open};
    if (!device_allocate(d, size_bytes, shared, &out->memory, err)
        || !device_fill(d, out->memory, NULL, 0, size_bytes, err)) {
        return false;
    }
    if (shared) {
        return true;
    }
    if (!device_allocate(d, size_bytes, true, &out->twin, err)
        || !device_map(d, out->twin, size_bytes, MAP_TO_BOTH, &out->pinned, err)) {
        return false;
    }
    memset(out->pinned, 0, size_bytes);
    return true;
}

static bool take(batcher *batch, block *b, uint64_t size_bytes, map_purpose purpose, error *err) {
    if (!batch_await(batch, b->last_batch, err)) {
        return false;
    }
    b->host = b->pinned;
    return b->pinned != NULL
           || device_map(batch->device, b->memory, size_bytes, purpose, &b->host, err);
}

bool block_fetch(batcher *batch, block *b, uint64_t size_bytes, error *err) {
    return take(batch, b, size_bytes, b->is_amended ? MAP_TO_BOTH : MAP_TO_READ, err)
           && (b->pinned == NULL
               || device_download(batch->device, b->memory, size_bytes, b->pinned, err));
}

bool block_release(batcher *batch, block *b, error *err) {
    void *host = b->host;
    b->host = NULL;
    return host == NULL || b->pinned != NULL || device_unmap(batch->device, b->memory, host, err);
}

bool block_borrow(batcher *batch, block *b, uint64_t size_bytes, error *err) {
    return take(batch, b, size_bytes, MAP_TO_WRITE, err);
}

bool block_send(batcher *batch, block *b, uint64_t size_bytes, error *err) {
    return (b->pinned == NULL
            || device_upload(batch->device, b->memory, size_bytes, b->pinned, err))
           && block_release(batch, b, err);
}

void block_close(batcher *batch, block *b) {
    error ignored;
    if (block_release(batch, b, &ignored) && b->pinned != NULL
        && device_unmap(batch->device, b->twin, b->pinned, &ignored)) {
        b->pinned = NULL;
    }
}
