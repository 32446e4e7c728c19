#include "engine/staging/ring.h"

#include "base/clock.h"

#define SLOW_BLOCK_NS (2 * SECOND_NS)

typedef enum { SLOT_FREE, SLOT_FILLING, SLOT_SEALED, SLOT_WRITING } slot_state;

typedef struct {
    uint64_t used_bytes;
    uint64_t step_count;
    uint64_t *steps;
    unsigned char *values; /* a var's frames */
} region_use;

typedef struct {
    block block;
    slot_state state;
    uint64_t ticket;
    region_use *uses; /* by output */
    frame_piece *pieces;
} ring_slot;

struct block_ring {
    batcher *batch;
    const job *job;
    const plan_layout *layout;
    results *store;
    piece_observer *see;
    void *see_context;
    ring_slot *slots;
    uint64_t sealed;  /* blocks so far; the next slot is the one that fills */
    uint64_t shipped; /* of those, how many went to the writer */
    uint64_t filling_since_ns;
    uint64_t transfers;
    uint64_t disk_wait_ns;
};

static ring_slot *slot_at(const block_ring *ring, uint64_t turn) {
    return &ring->slots[turn % ring->layout->block_count];
}

bool ring_open(batcher *batch, const job *j, const plan_layout *layout, arena *a, block_ring **out,
               error *err) {
    block_ring *ring = *out = ARENA_NEW(a, block_ring);
    *ring = (block_ring){.batch = batch, .job = j, .layout = layout};
    ring->slots = ARENA_ARRAY(a, ring_slot, layout->block_count);
    for (uint32_t i = 0; i < layout->block_count; i++) {
        ring_slot *slot = &ring->slots[i];
        slot->uses = ARENA_ARRAY(a, region_use, j->output_count);
        slot->pieces = ARENA_ARRAY(a, frame_piece, j->output_count);
        for (uint32_t k = 0; k < j->output_count; k++) {
            slot->uses[k].steps = ARENA_ARRAY(a, uint64_t, layout->regions[k].step_slots);
            if (j->outputs[k].buffer == NO_INDEX) {
                slot->uses[k].values = ARENA_ARRAY(a, unsigned char, layout->regions[k].bytes);
            }
        }
        if (!block_create(batch, layout->block_bytes, &slot->block, err)) {
            return false;
        }
    }
    return true;
}

void ring_attach(block_ring *ring, results *store) {
    ring->store = store;
}

void ring_divert(block_ring *ring, piece_observer *see, void *context) {
    ring->see = see;
    ring->see_context = context;
}

/* How far into the block the device has written. */
static uint64_t filled_bytes(const block_ring *ring, const ring_slot *slot) {
    uint64_t end = 0;
    for (uint32_t k = 0; k < ring->job->output_count; k++) {
        if (slot->uses[k].values == NULL && slot->uses[k].used_bytes > 0) {
            end = max_u64(end, ring->layout->regions[k].offset_bytes + slot->uses[k].used_bytes);
        }
    }
    return end;
}

static uint32_t list_pieces(const block_ring *ring, ring_slot *slot) {
    uint32_t count = 0;
    for (uint32_t k = 0; k < ring->job->output_count; k++) {
        region_use *use = &slot->uses[k];
        const unsigned char *bytes = use->values;
        if (bytes == NULL && use->used_bytes > 0) {
            bytes = (const unsigned char *)slot->block.host + ring->layout->regions[k].offset_bytes;
        }
        if (use->used_bytes > 0 || use->step_count > 0) {
            slot->pieces[count++] =
                (frame_piece){k, bytes, use->used_bytes, use->steps, use->step_count};
        }
        use->used_bytes = 0;
        use->step_count = 0;
    }
    return count;
}

static bool ship_oldest(block_ring *ring, error *err) {
    ring_slot *slot = slot_at(ring, ring->shipped);
    uint64_t bytes = filled_bytes(ring, slot);
    if (bytes > 0 && !block_fetch(ring->batch, &slot->block, bytes, err)) {
        return false;
    }
    uint32_t count = list_pieces(ring, slot);
    for (uint32_t i = 0; ring->see != NULL && i < count; i++) {
        ring->see(ring->see_context, &slot->pieces[i]);
    }
    if (ring->store != NULL) {
        slot->ticket = results_submit(ring->store, slot->pieces, count);
    }
    slot->state = SLOT_WRITING;
    ring->transfers += bytes > 0;
    ring->shipped++;
    return true;
}

static bool ship_completed(block_ring *ring, error *err) {
    while (ring->shipped < ring->sealed
           && slot_at(ring, ring->shipped)->block.last_batch <= ring->batch->done) {
        if (!ship_oldest(ring, err)) {
            return false;
        }
    }
    return true;
}

static bool await_writer(block_ring *ring, uint64_t ticket, error *err) {
    uint64_t start_ns = clock_now_ns();
    batch_pause_watch(ring->batch);
    bool ok = ring->store == NULL || results_wait(ring->store, ticket, err);
    batch_resume_watch(ring->batch);
    ring->disk_wait_ns += clock_now_ns() - start_ns;
    return ok;
}

static bool make_free(block_ring *ring, ring_slot *slot, error *err) {
    while (slot->state == SLOT_SEALED) {
        if (!ship_oldest(ring, err)) {
            return false;
        }
    }
    if (slot->state == SLOT_WRITING
        && !(await_writer(ring, slot->ticket, err)
             && block_release(ring->batch, &slot->block, err))) {
        return false;
    }
    slot->state = SLOT_FREE;
    return true;
}

bool ring_seal(block_ring *ring, error *err) {
    ring_slot *slot = slot_at(ring, ring->sealed);
    if (slot->state != SLOT_FILLING) {
        return true;
    }
    slot->state = SLOT_SEALED;
    ring->sealed++;
    return batch_end(ring->batch, err) && ship_completed(ring, err);
}

static ring_room room_in(const block_ring *ring, const ring_slot *slot, uint32_t output) {
    const block_region *region = &ring->layout->regions[output];
    const region_use *use = &slot->uses[output];
    return (ring_room){
        .memory = slot->block.memory,
        .offset_bytes = region->offset_bytes + use->used_bytes,
        .host = use->values != NULL ? use->values + use->used_bytes : NULL,
        .bytes = region->bytes - use->used_bytes,
        .step_slots = region->step_slots - use->step_count,
    };
}

bool ring_find_room(block_ring *ring, uint32_t output, ring_room *out, error *err) {
    ring_slot *slot = slot_at(ring, ring->sealed);
    if (slot->state == SLOT_FILLING) {
        *out = room_in(ring, slot, output);
        if (out->bytes > 0
            && (out->step_slots > 0 || !ring->job->outputs[output].spec.lists_steps)) {
            return true;
        }
    }
    if (!ring_seal(ring, err)) {
        return false;
    }
    slot = slot_at(ring, ring->sealed);
    if (!make_free(ring, slot, err)) {
        return false;
    }
    slot->state = SLOT_FILLING;
    ring->filling_since_ns = clock_now_ns();
    *out = room_in(ring, slot, output);
    return true;
}

void ring_take_bytes(block_ring *ring, uint32_t output, uint64_t bytes) {
    ring_slot *slot = slot_at(ring, ring->sealed);
    slot->uses[output].used_bytes += bytes;
    slot->block.last_batch = ring->batch->open;
}

void ring_list_step(block_ring *ring, uint32_t output, uint64_t step) {
    region_use *use = &slot_at(ring, ring->sealed)->uses[output];
    use->steps[use->step_count++] = step;
}

bool ring_tend(block_ring *ring, uint64_t now_ns, error *err) {
    bool slow = now_ns > ring->filling_since_ns + SLOW_BLOCK_NS;
    return (!slow || ring_seal(ring, err)) && ship_completed(ring, err)
           && (ring->store == NULL || results_wait(ring->store, 0, err));
}

bool ring_flush(block_ring *ring, error *err) {
    bool ok = ring_seal(ring, err);
    while (ok && ring->shipped < ring->sealed) {
        ok = ship_oldest(ring, err);
    }
    for (uint32_t i = 0; ok && i < ring->layout->block_count; i++) {
        ok = make_free(ring, slot_at(ring, ring->sealed + i), err);
    }
    return ok;
}

block *ring_spare_block(block_ring *ring, uint64_t turn) {
    return &slot_at(ring, turn)->block;
}

uint64_t ring_transfer_count(const block_ring *ring) {
    return ring->transfers;
}

uint64_t ring_disk_wait_ns(const block_ring *ring) {
    return ring->disk_wait_ns;
}

void ring_close(block_ring *ring) {
    for (uint32_t i = 0; ring != NULL && i < ring->layout->block_count; i++) {
        block_close(ring->batch, &ring->slots[i].block);
    }
}
