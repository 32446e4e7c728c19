#include "engine/fusing/gathering.h"

#include "base/checked.h"

gatherer gatherer_open(engine *e) {
    return (gatherer){.is_gathered = ARENA_ARRAY(&e->arena, bool, e->job->output_count),
                      .frames = ARENA_ARRAY(&e->arena, gathering, e->job->output_count)};
}

static bool is_due(const engine *e, const gatherer *g, uint32_t output, uint64_t end) {
    return g->is_gathered[output] && e->frames[output].next <= end;
}

/* Ends the launch before a frame that has no room. Where not even one fits whole, the launch ends
 * at that frame, and the host takes it in pieces. */
static void fit_frames(engine *e, gatherer *g, uint32_t output, const ring_room *room,
                       uint64_t *end) {
    const output_spec *spec = &e->job->outputs[output].spec;
    uint64_t first = e->frames[output].next;
    uint64_t fitting = room->bytes / spec->frame_bytes;
    fitting = spec->lists_steps ? min_u64(fitting, room->step_slots) : fitting;
    if (fitting == 0) {
        *end = min_u64(*end, first);
        return;
    }
    *end = min_u64(*end, capped_add(first, capped_mul(fitting, spec->every)) - 1);
    g->frames[output] = (gathering){room->offset_bytes, first - e->step, room->host};
}

/* Finding room may move on to the next block, so all have theirs before any is measured. */
bool gatherer_find_rooms(engine *e, gatherer *g, uint64_t *end, error *err) {
    ring_room room = {0};
    for (uint32_t i = 0; i < e->job->output_count; i++) {
        g->frames[i] = (gathering){.after_steps = INT64_MAX};
        if (is_due(e, g, i, *end) && !ring_find_room(e->ring, i, &room, err)) {
            return false;
        }
    }
    for (uint32_t i = 0; i < e->job->output_count; i++) {
        if (is_due(e, g, i, *end)) {
            if (!ring_find_room(e->ring, i, &room, err)) {
                return false;
            }
            fit_frames(e, g, i, &room, end);
        }
    }
    g->block = room.memory;
    return true;
}

static void take_frames(engine *e, uint32_t output, uint64_t end) {
    const output_spec *spec = &e->job->outputs[output].spec;
    frame_clock *clock = &e->frames[output];
    uint64_t count = (end - clock->next) / spec->every + 1;
    ring_take_bytes(e->ring, output, count * spec->frame_bytes);
    for (uint64_t k = 0; spec->lists_steps && k < count; k++) {
        ring_list_step(e->ring, output, clock->next + k * spec->every);
    }
    clock->after = clock->next + (count - 1) * spec->every + 1;
    clock->next = output_next_frame(&e->job->outputs[output], end + 1);
}

void gatherer_take(engine *e, const gatherer *g, uint64_t end) {
    for (uint32_t i = 0; i < e->job->output_count; i++) {
        if (g->frames[i].after_steps <= end - e->step) {
            take_frames(e, i, end);
        }
    }
}
