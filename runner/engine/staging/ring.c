#include "engine/staging/ring.h"

#include "base/checked.h"
#include "base/clock.h"

/* A writer that keeps up takes no longer over a block than its filling did. */
#define SLOW_BLOCK_NS (500 * MILLISECOND_NS)
/* A shorter wait for the writer only found that it was through. */
#define LEAST_WAIT_NS MILLISECOND_NS

typedef struct {
    uint64_t used_bytes;
    uint64_t step_count;
    uint64_t *steps;
    unsigned char *values; /* a var's frames */
} region_use;

struct ring_block {
    block block;
    uint64_t ticket;
    uint64_t frame_bytes; /* of all outputs */
    uint64_t shipped_ns;
    region_use *uses; /* by output */
    frame_piece *pieces;
};

static ring_block *block_at(const block_ring *ring, uint64_t turn) {
    return &ring->blocks[turn % ring->layout->block_count];
}

bool ring_open(batcher *batch, const job *j, const plan_layout *layout, arena *a, block_ring **out,
               error *err) {
    block_ring *ring = *out = ARENA_NEW(a, block_ring);
    *ring = (block_ring){.batch = batch, .job = j, .layout = layout, .pace = disk_pace_begin()};
    ring->blocks = ARENA_ARRAY(a, ring_block, layout->block_count);
    ring->shipped_bytes = ARENA_ARRAY(a, uint64_t, j->output_count);
    for (uint32_t i = 0; i < layout->block_count; i++) {
        ring_block *b = &ring->blocks[i];
        b->uses = ARENA_ARRAY(a, region_use, j->output_count);
        b->pieces = ARENA_ARRAY(a, frame_piece, j->output_count);
        for (uint32_t k = 0; k < j->output_count; k++) {
            b->uses[k].steps = ARENA_ARRAY(a, uint64_t, layout->regions[k].step_slots);
            if (j->outputs[k].var != NO_INDEX) {
                b->uses[k].values = ARENA_ARRAY(a, unsigned char, layout->regions[k].bytes);
            }
        }
        if (!block_create(batch, layout->block_bytes, &b->block, err)) {
            return false;
        }
        b->block.is_amended = job_has_structs(j); /* their padding is cleared */
    }
    return true;
}

void ring_divert(block_ring *ring, piece_observer *see, void *context) {
    ring->see = see;
    ring->see_context = context;
}

/* How far into the block the device has written. */
static uint64_t filled_bytes(const block_ring *ring, const ring_block *b) {
    uint64_t end = 0;
    for (uint32_t k = 0; k < ring->job->output_count; k++) {
        if (b->uses[k].values == NULL && b->uses[k].used_bytes > 0) {
            end = max_u64(end, ring->layout->regions[k].offset_bytes + b->uses[k].used_bytes);
        }
    }
    return end;
}

static uint32_t list_pieces(const block_ring *ring, ring_block *b) {
    uint32_t count = 0;
    for (uint32_t k = 0; k < ring->job->output_count; k++) {
        region_use *use = &b->uses[k];
        unsigned char *bytes = use->values;
        if (bytes == NULL && use->used_bytes > 0) {
            bytes = (unsigned char *)b->block.host + ring->layout->regions[k].offset_bytes;
            struct_clear_padding(ring->job->outputs[k].spec.fields, ring->shipped_bytes[k], bytes,
                                 use->used_bytes);
            ring->shipped_bytes[k] += use->used_bytes;
        }
        if (use->used_bytes > 0 || use->step_count > 0) {
            b->pieces[count++] =
                (frame_piece){k, bytes, use->used_bytes, use->steps, use->step_count};
        }
        use->used_bytes = 0;
        use->step_count = 0;
    }
    return count;
}

static bool ship_oldest(block_ring *ring, error *err) {
    ring_block *b = block_at(ring, ring->shipped);
    uint64_t bytes = filled_bytes(ring, b);
    if (bytes > 0 && !block_fetch(ring->batch, &b->block, bytes, err)) {
        return false;
    }
    uint32_t count = list_pieces(ring, b);
    for (uint32_t i = 0; ring->see != NULL && i < count; i++) {
        ring->see(ring->see_context, &b->pieces[i]);
    }
    if (ring->store != NULL) {
        b->ticket = results_submit(ring->store, b->pieces, count);
    }
    b->shipped_ns = clock_now_ns();
    ring->transfers += bytes > 0;
    ring->shipped++;
    return true;
}

static bool ship_completed(block_ring *ring, error *err) {
    while (ring->shipped < ring->sealed
           && block_at(ring, ring->shipped)->block.last_batch <= ring->batch->done) {
        if (!ship_oldest(ring, err)) {
            return false;
        }
    }
    return true;
}

/* Waits until so many blocks have been written. */
static bool free_up_to(block_ring *ring, uint64_t count, error *err) {
    for (; ring->freed < count; ring->freed++) {
        ring_block *b = block_at(ring, ring->freed);
        if (ring->shipped == ring->freed && !ship_oldest(ring, err)) {
            return false;
        }
        uint64_t start_ns = clock_now_ns();
        batch_pause_watch(ring->batch);
        bool ok = ring->store == NULL || results_wait(ring->store, b->ticket, err);
        batch_resume_watch(ring->batch);
        uint64_t now_ns = clock_now_ns();
        ring->disk_wait_ns += now_ns - start_ns;
        if (ring->store != NULL) {
            disk_pace_observe(&ring->pace, b->frame_bytes,
                              now_ns - start_ns < LEAST_WAIT_NS ? 0 : now_ns - b->shipped_ns);
        }
        b->frame_bytes = 0;
        if (!ok || !block_release(ring->batch, &b->block, err)) {
            return false;
        }
    }
    return true;
}

bool ring_seal(block_ring *ring, error *err) {
    if (!ring->is_filling) {
        return true;
    }
    ring->is_filling = false;
    ring->sealed++;
    return batch_end(ring->batch, err) && ship_completed(ring, err);
}

/* What the block that fills may still take, for the writer's sake. */
static uint64_t paced_bytes(const block_ring *ring) {
    return ring->store == NULL
               ? UINT64_MAX
               : capped_sub(ring->pace.block_bytes, block_at(ring, ring->sealed)->frame_bytes);
}

static ring_room room_for(const block_ring *ring, uint32_t output) {
    const ring_block *b = block_at(ring, ring->sealed);
    const block_region *region = &ring->layout->regions[output];
    const region_use *use = &b->uses[output];
    return (ring_room){
        .memory = b->block.memory,
        .offset_bytes = region->offset_bytes + use->used_bytes,
        .host = use->values != NULL ? use->values + use->used_bytes : NULL,
        .bytes = min_u64(region->bytes - use->used_bytes,
                         max_u64(paced_bytes(ring), ring->job->outputs[output].spec.frame_bytes)),
        .step_slots = region->step_slots - use->step_count,
    };
}

bool ring_find_room(block_ring *ring, uint32_t output, ring_room *out, error *err) {
    *out = room_for(ring, output);
    if (ring->is_filling && out->bytes > 0 && paced_bytes(ring) > 0
        && (out->step_slots > 0 || !ring->job->outputs[output].spec.lists_steps)) {
        return true;
    }
    uint64_t in_use = ring->store != NULL && ring->pace.cautious ? 1 : ring->layout->block_count;
    if (!ring_seal(ring, err) || !free_up_to(ring, capped_sub(ring->sealed + 1, in_use), err)) {
        return false;
    }
    ring->is_filling = true;
    ring->filling_since_ns = clock_now_ns();
    *out = room_for(ring, output);
    return true;
}

void ring_take_bytes(block_ring *ring, uint32_t output, uint64_t bytes) {
    ring_block *b = block_at(ring, ring->sealed);
    b->uses[output].used_bytes += bytes;
    b->frame_bytes += bytes;
    b->block.last_batch = ring->batch->open;
}

void ring_list_step(block_ring *ring, uint32_t output, uint64_t step) {
    region_use *use = &block_at(ring, ring->sealed)->uses[output];
    use->steps[use->step_count++] = step;
}

bool ring_tend(block_ring *ring, uint64_t now_ns, error *err) {
    bool is_due = now_ns > ring->filling_since_ns + SLOW_BLOCK_NS || paced_bytes(ring) == 0;
    return (!is_due || ring_seal(ring, err)) && ship_completed(ring, err)
           && (ring->store == NULL || results_wait(ring->store, 0, err));
}

bool ring_flush(block_ring *ring, error *err) {
    bool ok = ring_seal(ring, err);
    while (ok && ring->shipped < ring->sealed) {
        ok = ship_oldest(ring, err);
    }
    return ok && free_up_to(ring, ring->sealed, err);
}

block *ring_spare_block(block_ring *ring, uint64_t turn) {
    return &block_at(ring, turn)->block;
}

void ring_close(block_ring *ring) {
    for (uint32_t i = 0; ring != NULL && i < ring->layout->block_count; i++) {
        block_close(ring->batch, &ring->blocks[i].block);
    }
}
