#include "plan/scratch.h"

#include "base/checked.h"

#include <stdlib.h>

typedef struct {
    stage_span spans[SECTION_COUNT];
} lifetime;

typedef struct {
    uint32_t buffer;
    uint64_t bytes; /* aligned */
    const lifetime *life;
    uint32_t pool;
    uint64_t offset_bytes;
} placement;

static void widen(stage_span *span, stage_span more) {
    if (span->first == span->end) {
        *span = more;
    } else if (more.end > span->end) { /* stages come in order, so only the end can move */
        span->end = more.end;
    }
}

static uint32_t family_of(uint32_t *parents, uint32_t buffer) {
    while (parents[buffer] != buffer) {
        buffer = parents[buffer] = parents[parents[buffer]];
    }
    return buffer;
}

/* Names that are swapped may hold each other's memory, so they live and die as one family. */
static uint32_t *find_families(const job *j, const loop_stage *loop, arena *a) {
    uint32_t *parents = ARENA_ARRAY(a, uint32_t, j->buffer_count);
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        parents[i] = i;
    }
    for (uint32_t id = 0; id < j->stage_count; id++) {
        uint32_t first = NO_INDEX;
        for (uint32_t i = 0; i < loop[id].buffer_count; i++) {
            if (loop[id].buffers[i].use & BUFFER_SWAPPED) {
                uint32_t joined = family_of(parents, loop[id].buffers[i].buffer);
                first = first == NO_INDEX ? joined : first;
                parents[joined] = first;
            }
        }
    }
    return parents;
}

static const lifetime *find_lifetimes(const plan_request *request, uint32_t *families, arena *a) {
    const job *j = request->job;
    lifetime *lives = ARENA_ARRAY(a, lifetime, j->buffer_count);
    /* Before the build no buffer is known to live anywhere, which gives the lower bound. */
    for (uint32_t id = 0; request->driver != NULL && id < j->stage_count; id++) {
        const loop_stage *s = &request->loop[id];
        for (uint32_t i = 0; i < s->buffer_count; i++) {
            lifetime *life = &lives[family_of(families, s->buffers[i].buffer)];
            widen(&life->spans[s->stage->section], s->span);
        }
    }
    return lives;
}

static bool lives_meet(const lifetime *a, const lifetime *b) {
    for (int section = 0; section < SECTION_COUNT; section++) {
        stage_span x = a->spans[section];
        stage_span y = b->spans[section];
        if (x.first < y.end && y.first < x.end) {
            return true;
        }
    }
    return false;
}

static int largest_first(const void *left, const void *right) {
    const placement *a = left;
    const placement *b = right;
    if (a->bytes != b->bytes) {
        return a->bytes > b->bytes ? -1 : 1;
    }
    return a->buffer < b->buffer ? -1 : 1;
}

static bool lies_before(const placement *a, const placement *b) {
    return a->pool != b->pool ? a->pool < b->pool : a->offset_bytes < b->offset_bytes;
}

/* The lowest gap among the `placed` placements, which are in address order; then keeps that order.
 */
static void place_next(placement *placements, uint32_t placed, uint64_t pool_limit_bytes) {
    placement next = placements[placed];
    for (uint32_t i = 0; i < placed; i++) {
        const placement *other = &placements[i];
        if (other->pool != next.pool || !lives_meet(other->life, next.life)) {
            continue;
        }
        if (capped_add(next.offset_bytes, next.bytes) <= other->offset_bytes) {
            break;
        }
        next.offset_bytes =
            max_u64(next.offset_bytes, capped_add(other->offset_bytes, other->bytes));
        if (capped_add(next.offset_bytes, next.bytes) > pool_limit_bytes) {
            next.pool++;
            next.offset_bytes = 0;
        }
    }
    uint32_t at = placed;
    for (; at > 0 && lies_before(&next, &placements[at - 1]); at--) {
        placements[at] = placements[at - 1];
    }
    placements[at] = next;
}

void scratch_place(const plan_request *request, arena *a, plan_layout *layout) {
    const job *j = request->job;
    buffer_home *homes = ARENA_ARRAY(a, buffer_home, j->buffer_count);
    placement *placements = ARENA_ARRAY(a, placement, j->buffer_count);
    uint32_t *families = find_families(j, request->loop, a);
    const lifetime *lives = find_lifetimes(request, families, a);
    uint32_t count = 0;
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        const job_buffer *buffer = &j->buffers[i];
        homes[i] = (buffer_home){NO_INDEX, 0, max_u64(buffer->bytes, element_bytes(buffer->type))};
        if (buffer->start == START_SCRATCH && buffer->image == IMAGE_NONE
            && !request->for_checking) {
            uint64_t alignment = max_u64(request->device->alignment_bytes, ELEMENT_MAX_BYTES);
            placements[count++] = (placement){.buffer = i,
                                              .bytes = round_up(homes[i].bytes, alignment),
                                              .life = &lives[family_of(families, i)]};
        }
    }
    qsort(placements, count, sizeof *placements, largest_first);
    for (uint32_t i = 0; i < count; i++) {
        place_next(placements, i, request->device->largest_buffer_bytes);
    }
    layout->pool_count = count > 0 ? placements[count - 1].pool + 1 : 0;
    uint64_t *pool_bytes = ARENA_ARRAY(a, uint64_t, layout->pool_count);
    for (uint32_t i = 0; i < count; i++) {
        buffer_home *home = &homes[placements[i].buffer];
        home->pool = placements[i].pool;
        home->offset_bytes = placements[i].offset_bytes;
        pool_bytes[home->pool] =
            max_u64(pool_bytes[home->pool], capped_add(home->offset_bytes, home->bytes));
    }
    layout->homes = homes;
    layout->pool_bytes = pool_bytes;
}
