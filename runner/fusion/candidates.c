/* The shapes of each form that are worth a trial. On a CPU a work-item sweeps a piece of a row in
 * a plain loop, which compilers vectorise well; on other devices it stands for one item. */
#include "fusion/form.h"

#include "base/checked.h"
#include "bind/range.h"

#include <string.h>

/* Up to this many items, launching a step costs about as much as computing it. */
#define SMALL_GRID_ITEMS 16384
#define MOST_GROUP_ITEMS (8 * SMALL_GRID_ITEMS)
#define USUAL_LANES 256
#define PIECES_PER_CORE 8
#define VECTOR_ITEMS 8

typedef struct {
    const job_stage *stage;
    launch_range range;
    uint64_t items;
} sized_stage;

typedef struct {
    const form_subject *subject;
    const source_scan *scan;
    arena *arena;
    bool is_cpu;
    form_shape *forms;
    uint32_t count;
} chooser;

static void offer(chooser *c, form_shape candidate) {
    for (uint32_t i = 0; i < c->count; i++) {
        if (memcmp(&c->forms[i], &candidate, sizeof candidate) == 0) {
            return;
        }
    }
    if (c->count < FORM_MOST_CANDIDATES) {
        c->forms[c->count++] = candidate;
    }
}

static sized_stage measure(const chooser *c, const job_stage *stage) {
    sized_stage s = {.stage = stage};
    if (stage->kind == STAGE_KERNEL && form_range(c->subject, stage, &s.range)) {
        s.items = range_item_count(&s.range);
    }
    return s;
}

static sized_stage largest_fused(const chooser *c) {
    const stage_list *loop = &c->subject->job->sections[SECTION_LOOP];
    sized_stage largest = {0};
    for (uint32_t i = 0; i < loop->count; i++) {
        sized_stage s = measure(c, &loop->stages[i]);
        largest = form_fuses_stage(s.stage) && s.items > largest.items ? s : largest;
    }
    return largest;
}

/* Near `wanted`, small enough for every core to have `pieces`, and if possible a whole number of
 * vectors that divides the row. */
static uint32_t piece_width(const chooser *c, const sized_stage *s, uint64_t wanted,
                            uint64_t pieces) {
    uint64_t row = s->range.global[0];
    uint64_t share = s->items / max_u64(1, c->subject->device->compute_units) / pieces;
    wanted = min_u64(wanted, max_u64(share, VECTOR_ITEMS));
    if (wanted >= row) {
        return (uint32_t)row;
    }
    wanted = round_down(wanted, VECTOR_ITEMS);
    for (uint64_t width = wanted; width > wanted / 2; width -= VECTOR_ITEMS) {
        if (row % width == 0) {
            return (uint32_t)width;
        }
    }
    return (uint32_t)wanted;
}

static void offer_item(chooser *c) {
    if (form_obstacle(c->subject, c->scan, FORM_ITEM, c->arena)) {
        return;
    }
    if (!c->is_cpu) {
        offer(c, (form_shape){FORM_ITEM, .width = 1, .depth = 1});
        return;
    }
    sized_stage s = largest_fused(c);
    form_shape wide = {FORM_ITEM, .width = piece_width(c, &s, 256, 1), .depth = 2,
                       .local = {1, 1, 1}};
    form_shape narrow = {FORM_ITEM, .width = piece_width(c, &s, 64, 1), .depth = 1,
                         .local = {1, 1, 1}};
    offer(c, s.items > SMALL_GRID_ITEMS ? wide : narrow);
    offer(c, s.items > SMALL_GRID_ITEMS ? narrow : wide);
}

/* A generated kernel needs at least the registers of each kernel that it calls. */
static uint64_t fused_group_limit(const chooser *c) {
    const device_facts *facts = c->subject->device;
    const stage_list *loop = &c->subject->job->sections[SECTION_LOOP];
    uint64_t most = facts->max_group_extent[0];
    for (const job_stage *stage = loop->stages; stage < loop->stages + loop->count; stage++) {
        if (stage->kind == STAGE_KERNEL && form_fuses_stage(stage)) {
            most =
                min_u64(most, range_group_limit(&c->subject->binding->kernels[stage->id], facts));
        }
    }
    return most;
}

static void offer_group(chooser *c, uint64_t most_items) {
    sized_stage s = largest_fused(c);
    if (s.items > most_items || form_obstacle(c->subject, c->scan, FORM_GROUP, c->arena)) {
        return;
    }
    if (c->is_cpu) {
        static const uint32_t edges[] = {1, VECTOR_ITEMS, 0};
        for (size_t i = 0; i < COUNT_OF(edges); i++) {
            uint32_t edge = 2 * edges[i] <= s.range.global[0] ? edges[i] : 0;
            offer(c, (form_shape){FORM_GROUP, .edge = edge, .local = {1, 1, 1}});
        }
        return;
    }
    uint64_t most = min_u64(s.items, fused_group_limit(c));
    offer(c, (form_shape){FORM_GROUP, .local = {(uint32_t)min_u64(most, USUAL_LANES), 1, 1}});
    offer(c, (form_shape){FORM_GROUP, .local = {(uint32_t)most, 1, 1}});
}

static void offer_wrapper(chooser *c, const sized_stage *s, uint32_t edge) {
    if (form_stage_obstacle(c->subject, c->scan, s->stage, FORM_WRAPPER, c->arena)) {
        return;
    }
    form_shape candidate = {FORM_WRAPPER, s->stage->id, .width = 1};
    if (c->is_cpu) {
        candidate.width = piece_width(c, s, SMALL_GRID_ITEMS, PIECES_PER_CORE);
        candidate.edge = 2 * edge <= candidate.width ? edge : 0;
        candidate.local[0] = candidate.local[1] = candidate.local[2] = 1;
    }
    offer(c, candidate);
}

/* A group of up to `items`, with up to `width` of them along x. */
static void offer_local(chooser *c, const sized_stage *s, uint64_t width, uint64_t items) {
    if (form_stage_obstacle(c->subject, c->scan, s->stage, FORM_LOCAL, c->arena)) {
        return;
    }
    device_facts narrowed = *c->subject->device;
    narrowed.max_group_extent[0] = min_u64(narrowed.max_group_extent[0], width);
    launch_range range = s->range;
    range_fill_group(&range, &c->subject->binding->kernels[s->stage->id], &narrowed, items);
    if (!s->range.has_local || memcmp(range.local, s->range.local, sizeof range.local) != 0) {
        offer(c, (form_shape){FORM_LOCAL, s->stage->id,
                              .local = {(uint32_t)range.local[0], (uint32_t)range.local[1],
                                        (uint32_t)range.local[2]}});
    }
}

/* Those that cover the most items in a step, the largest first. */
static uint32_t largest_stages(const chooser *c, sized_stage out[FORM_MOST_STAGES + 1]) {
    const job *j = c->subject->job;
    uint32_t count = 0;
    for (uint32_t id = 0; id < j->stage_count; id++) {
        sized_stage s = measure(c, j->stages[id]);
        if (s.items == 0 || s.stage->section != SECTION_LOOP) {
            continue;
        }
        uint32_t at = count;
        for (; at > 0 && out[at - 1].items / out[at - 1].stage->every < s.items / s.stage->every;
             at--) {
            out[at] = out[at - 1];
        }
        out[at] = s;
        count += count < FORM_MOST_STAGES;
    }
    return count;
}

uint32_t form_candidates(const form_subject *subject, const source_scan *scan, arena *a,
                         form_shape out[FORM_MOST_CANDIDATES]) {
    chooser c = {subject, scan, a, device_takes_long_loops(subject->device), out, 0};
    sized_stage stages[FORM_MOST_STAGES + 1];
    uint32_t count = largest_stages(&c, stages);
    offer_item(&c);
    offer_group(&c, SMALL_GRID_ITEMS);
    for (uint32_t i = 0; i < count; i++) {
        offer_wrapper(&c, &stages[i], 1);
    }
    offer_group(&c, MOST_GROUP_ITEMS);
    for (uint32_t i = 0; i < count; i++) {
        const sized_stage *s = &stages[i];
        uint64_t row = s->range.global[0];
        offer_local(&c, s, row, c.is_cpu && s->range.rank > 1 ? row : USUAL_LANES);
        offer_wrapper(&c, s, 2);
    }
    for (uint32_t i = 0; i < count; i++) {
        const sized_stage *s = &stages[i];
        offer_local(&c, s, c.is_cpu ? s->items : 32, c.is_cpu ? s->items : USUAL_LANES);
        offer_local(&c, s, 64, c.is_cpu ? 1024 : 64);
        offer_local(&c, s, VECTOR_ITEMS, s->items <= USUAL_LANES ? s->items / 2 : 64);
    }
    return c.count;
}
