#include "engine/staging/feed.h"

#include "base/checked.h"
#include "base/units.h"

#include <string.h>

bool feed_open(batcher *batch, const engine_job *what, const job_stage *stage,
               const plan_layout *layout, arena *a, feed *out, error *err) {
    *out = (feed){.stage = stage,
                  .buffer = &what->job->buffers[stage->read.to],
                  .path = what->stage_paths[stage->id],
                  .layout = layout,
                  .blocks = ARENA_ARRAY(a, block, layout->read_block_count)};
    data_request request = engine_input_request(&stage->read.input, out->path, out->buffer);
    request.in_pieces = true;
    request.may_end_short = stage->read.has_count;
    request.room = what->stage_rooms[stage->id];
    request.threads = engine_host_threads(device_facts_of(batch->device));
    request.proof = what->stage_proofs != NULL ? &what->stage_proofs[stage->id] : NULL;
    bool ok = data_reader_open(&request, a, &out->reader, err);
    for (uint32_t i = 0; ok && i < layout->read_block_count; i++) {
        ok = block_create(batch, layout->read_block_bytes, &out->blocks[i], err);
    }
    return ok;
}

static block *current_block(const feed *f) {
    return &f->blocks[f->turn % f->layout->read_block_count];
}

uint64_t feed_left(const feed *f) {
    return capped_sub(data_reader_count(f->reader), f->position);
}

/* Where the last piece ends, with its padding. */
static uint64_t padded_end(const feed *f) {
    return round_up(data_reader_count(f->reader), f->buffer->count);
}

/* With `count`, zeros pad the last piece, and make one more for a stage that goes on. */
static bool refill(batcher *batch, feed *f, error *err) {
    uint64_t size = element_bytes(f->buffer->type);
    uint64_t count = f->layout->read_block_bytes / size;
    if (count >= f->buffer->count) {
        count = round_down(count, f->buffer->count);
    }
    uint64_t end = padded_end(f) + (f->position >= padded_end(f) ? f->buffer->count : 0);
    count = min_u64(count, end - f->position);
    uint64_t stored = min_u64(count, feed_left(f));
    f->turn++;
    block *b = current_block(f);
    /* Ending the batch sets the device to work for as long as the file is read. */
    if (!batch_end(batch, err) || !block_borrow(batch, b, count * size, err)) {
        return false;
    }
    batch_pause_watch(batch);
    bool ok = stored == 0
              || (data_reader_seek(f->reader, f->position, err)
                  && data_reader_read(f->reader, b->host, stored, err));
    memset((char *)b->host + stored * size, 0, (count - stored) * size);
    batch_resume_watch(batch);
    f->held_first = f->position;
    f->held_count = count;
    return ok && block_send(batch, b, count * size, err);
}

static bool pass_the_end(feed *f, error *err) {
    uint64_t pieces = padded_end(f) / f->buffer->count;
    if (f->stage->read.wrap || f->stage->read.has_count) {
        f->position = f->stage->read.wrap ? 0 : padded_end(f);
        return true;
    }
    return fail_at(err, f->stage->read.input.place,
                   "%s ends after %s piece%s of %s; lower `steps`, or add `wrap: true` to start "
                   "over",
                   f->path, format_count(pieces).text, plural(pieces),
                   array_name(f->buffer->type, &f->buffer->shape).text);
}

bool feed_next(batcher *batch, feed *f, device_memory *to, uint64_t *stored, error *err) {
    uint64_t size = element_bytes(f->buffer->type);
    if (feed_left(f) == 0 && !pass_the_end(f, err)) {
        return false;
    }
    *stored = min_u64(f->buffer->count, feed_left(f));
    for (uint64_t done = 0; done < f->buffer->count;) {
        bool is_held = f->position >= f->held_first && f->position - f->held_first < f->held_count;
        if (!is_held && !refill(batch, f, err)) {
            return false;
        }
        uint64_t skipped = f->position - f->held_first;
        uint64_t count = min_u64(f->buffer->count - done, f->held_count - skipped);
        block *b = current_block(f);
        if (!device_copy(batch->device, b->memory, skipped * size, to, done * size, count * size,
                         err)) {
            return false;
        }
        b->last_batch = batch->open;
        f->position += count;
        done += count;
    }
    return true;
}

void feed_close(batcher *batch, feed *f) {
    for (uint32_t i = 0; f->blocks != NULL && i < f->layout->read_block_count; i++) {
        block_close(batch, &f->blocks[i]);
    }
    data_reader_close(f->reader);
}
