/* Moves a whole buffer to or from the host, a staging block at a time. */
#include "engine/state.h"

#include "base/checked.h"

static bool call_end(engine *e, stream_end *end, void *context, uint64_t offset_bytes,
                     const block *b, uint64_t size_bytes, error *err) {
    batch_pause_watch(&e->batch);
    bool ok = end(context, offset_bytes, b->host, size_bytes, err);
    batch_resume_watch(&e->batch);
    return ok;
}

bool memory_stream_in(engine *e, streamed_memory what, stream_end *source, void *context,
                      error *err) {
    uint64_t total = what.bytes;
    uint64_t most = round_down(e->layout->block_bytes, element_bytes(what.type));
    for (uint64_t at = 0; at < total && !e->link->stop; at += most) {
        block *b = ring_spare_block(e->ring, at / most);
        uint64_t size = min_u64(most, total - at);
        if (!block_borrow(&e->batch, b, size, err)
            || !call_end(e, source, context, at, b, size, err)
            || !block_send(&e->batch, b, size, err)
            || !device_copy(e->device, b->memory, 0, what.memory, at, size, err)) {
            return false;
        }
        b->last_batch = e->batch.open;
        if (!batch_end(&e->batch, err)) {
            return false;
        }
    }
    return true;
}

static bool copy_piece_out(engine *e, streamed_memory what, uint64_t turn, error *err) {
    uint64_t at = turn * e->layout->block_bytes;
    uint64_t size = min_u64(e->layout->block_bytes, capped_sub(what.bytes, at));
    block *b = ring_spare_block(e->ring, turn);
    b->last_batch = e->batch.open;
    return size == 0
           || (device_copy(e->device, what.memory, at, b->memory, 0, size, err)
               && batch_end(&e->batch, err));
}

/* The device copies each piece while the host has the one before it. */
bool memory_stream_out(engine *e, streamed_memory what, stream_end *sink, void *context,
                       error *err) {
    uint64_t total = what.bytes;
    uint64_t most = e->layout->block_bytes;
    bool ok = copy_piece_out(e, what, 0, err);
    for (uint64_t at = 0; ok && at < total; at += most) {
        block *b = ring_spare_block(e->ring, at / most);
        uint64_t size = min_u64(most, total - at);
        ok = copy_piece_out(e, what, at / most + 1, err) && block_fetch(&e->batch, b, size, err);
        if (ok) {
            struct_clear_padding(what.type.fields, at, b->host, size);
        }
        ok = ok && call_end(e, sink, context, at, b, size, err) && block_release(&e->batch, b, err);
    }
    return ok;
}

static streamed_memory buffer_memory(const engine *e, uint32_t buffer) {
    return (streamed_memory){e->memory[buffer], e->job->buffers[buffer].bytes,
                             e->job->buffers[buffer].type};
}

bool buffer_stream_in(engine *e, uint32_t buffer, stream_end *source, void *context, error *err) {
    return memory_stream_in(e, buffer_memory(e, buffer), source, context, err);
}

bool buffer_stream_out(engine *e, uint32_t buffer, stream_end *sink, void *context, error *err) {
    return memory_stream_out(e, buffer_memory(e, buffer), sink, context, err);
}
