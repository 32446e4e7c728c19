/* The job's buffers: their memory, their first contents, and streams through the staging blocks. */
#include "engine/state.h"

#include "base/checked.h"
#include "engine/contents.h"

static bool allocate_zeros(engine *e, uint64_t bytes, device_memory **out, error *err) {
    return device_allocate(e->device, bytes, false, out, err)
           && fill_memory(e->device, *out, NULL, 0, bytes, err);
}

static bool allocate_buffer(engine *e, uint32_t index, error *err) {
    const buffer_home *home = &e->layout->homes[index];
    if (home->pool != NO_INDEX) {
        return device_allocate_part(e->device, e->pools[home->pool], home->offset_bytes,
                                    home->bytes, &e->memory[index], err);
    }
    return allocate_zeros(e, home->bytes, &e->memory[index], err);
}

bool buffers_allocate(engine *e, error *err) {
    const plan_layout *layout = e->layout;
    e->memory = ARENA_ARRAY(&e->arena, device_memory *, e->job->buffer_count);
    e->pools = ARENA_ARRAY(&e->arena, device_memory *, layout->pool_count);
    for (uint32_t i = 0; i < layout->pool_count; i++) {
        if (!allocate_zeros(e, layout->pool_bytes[i], &e->pools[i], err)) {
            return fail_within(err, "scratch pool %" PRIu32, i + 1);
        }
    }
    for (uint32_t i = 0; i < e->job->buffer_count; i++) {
        if (!allocate_buffer(e, i, err)) {
            return fail_within(err, "buffer \"%s\"", e->job->buffers[i].name);
        }
    }
    return layout->workspace_bytes == 0
           || allocate_zeros(e, layout->workspace_bytes, &e->workspace, err);
}

static bool call_end(engine *e, stream_end *end, void *context, uint64_t offset_bytes,
                     const block *b, uint64_t size_bytes, error *err) {
    batch_pause_watch(&e->batch);
    bool ok = end(context, offset_bytes, b->host, size_bytes, err);
    batch_resume_watch(&e->batch);
    return ok;
}

bool buffer_stream_in(engine *e, uint32_t buffer, stream_end *source, void *context, error *err) {
    uint64_t total = e->job->buffers[buffer].bytes;
    uint64_t most = e->layout->block_bytes;
    for (uint64_t at = 0; at < total && !e->link->stop; at += most) {
        block *b = ring_spare_block(e->ring, at / most);
        uint64_t size = min_u64(most, total - at);
        if (!block_borrow(&e->batch, b, size, err)
            || !call_end(e, source, context, at, b, size, err)
            || !block_send(&e->batch, b, size, err)
            || !device_copy(e->device, b->memory, 0, e->memory[buffer], at, size, err)) {
            return false;
        }
        b->last_batch = e->batch.open;
        if (!batch_end(&e->batch, err)) {
            return false;
        }
    }
    return true;
}

static bool copy_piece_out(engine *e, uint32_t buffer, uint64_t turn, error *err) {
    uint64_t at = turn * e->layout->block_bytes;
    uint64_t size = min_u64(e->layout->block_bytes, capped_sub(e->job->buffers[buffer].bytes, at));
    block *b = ring_spare_block(e->ring, turn);
    b->last_batch = e->batch.open;
    return size == 0
           || (device_copy(e->device, e->memory[buffer], at, b->memory, 0, size, err)
               && batch_end(&e->batch, err));
}

/* The device copies each piece while the host has the one before it. */
bool buffer_stream_out(engine *e, uint32_t buffer, stream_end *sink, void *context, error *err) {
    uint64_t total = e->job->buffers[buffer].bytes;
    uint64_t most = e->layout->block_bytes;
    bool ok = copy_piece_out(e, buffer, 0, err);
    for (uint64_t at = 0; ok && at < total; at += most) {
        block *b = ring_spare_block(e->ring, at / most);
        uint64_t size = min_u64(most, total - at);
        ok = copy_piece_out(e, buffer, at / most + 1, err) && block_fetch(&e->batch, b, size, err)
             && call_end(e, sink, context, at, b, size, err) && block_release(&e->batch, b, err);
    }
    return ok;
}

typedef struct {
    const job_buffer *buffer;
    data_reader *reader; /* NULL unless the contents are a file's */
} first_contents;

static bool give_contents(void *context, uint64_t offset_bytes, void *bytes, uint64_t size_bytes,
                          error *err) {
    const first_contents *from = context;
    uint64_t each = element_bytes(from->buffer->type);
    return from->reader != NULL
               ? data_reader_read(from->reader, bytes, size_bytes / each, err)
               : contents_make(from->buffer, offset_bytes / each, size_bytes / each, bytes, err);
}

static bool load_file(engine *e, uint32_t index, error *err) {
    first_contents from = {.buffer = &e->job->buffers[index]};
    data_request request =
        input_request(&from.buffer->input, e->what->buffer_paths[index], from.buffer);
    arena reading = {0};
    batch_pause_watch(&e->batch);
    bool ok = data_reader_open(&request, &reading, &from.reader, err)
              && buffer_stream_in(e, index, give_contents, &from, err);
    data_reader_close(from.reader);
    arena_free(&reading);
    return ok || fail_near(err, from.buffer->input.place);
}

static bool load(engine *e, uint32_t index, error *err) {
    const job_buffer *buffer = &e->job->buffers[index];
    switch (buffer->start) {
    case START_ZEROS:
    case START_SCRATCH: return true;
    case START_FILL:
        return fill_memory(e->device, e->memory[index], buffer->data, element_bytes(buffer->type),
                           buffer->bytes, err);
    case START_FILE: return load_file(e, index, err);
    default: return buffer_stream_in(e, index, give_contents, &(first_contents){buffer, NULL}, err);
    }
}

bool buffers_load(engine *e, error *err) {
    for (uint32_t i = 0; i < e->job->buffer_count; i++) {
        if (!load(e, i, err)) {
            return false;
        }
    }
    return batch_drain(&e->batch, err);
}

static const remembered_scalar *recall(engine *e, const device_memory *memory, uint64_t index) {
    if (e->remembered_at_command != device_command_count(e->device)) {
        e->remembered_count = 0;
    }
    for (uint32_t i = 0; i < e->remembered_count && i < REMEMBERED_SCALARS; i++) {
        if (e->remembered[i].memory == memory && e->remembered[i].index == index) {
            return &e->remembered[i];
        }
    }
    return NULL;
}

bool buffer_read_scalar(void *context, uint32_t buffer, uint64_t scalar_index, number *out,
                        error *err) {
    engine *e = context;
    scalar_type type = e->job->buffers[buffer].type.scalar;
    const remembered_scalar *known = recall(e, e->memory[buffer], scalar_index);
    if (known == NULL) {
        remembered_scalar *fresh = &e->remembered[e->remembered_count++ % REMEMBERED_SCALARS];
        *fresh = (remembered_scalar){e->memory[buffer], scalar_index, 0};
        if (!device_read_later(e->device, e->memory[buffer], scalar_index * scalar_bytes(type),
                               scalar_bytes(type), &fresh->bits, err)
            || !batch_drain(&e->batch, err)) {
            return false;
        }
        e->remembered_at_command = device_command_count(e->device);
        known = fresh;
    }
    *out = scalar_load(type, &known->bits);
    return true;
}
