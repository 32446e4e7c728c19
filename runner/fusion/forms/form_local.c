/* One stage's own kernel, with another `local`. */
#include "base/checked.h"
#include "bind/range.h"
#include "fusion/candidates.h"
#include "fusion/obstacles.h"

#include <string.h>

static const char *obstacle(const form_survey *s, const loop_stage *stage) {
    const char *why = obstacle_to_resizing(s, stage);
    return why || !stage->stage->kernel.local[0]
               ? why
               : arena_printf(s->arena, "%s sets its own `local`; leave it out",
                              stage->stage->label);
}

static void offer(const form_survey *s, const loop_stage *stage, form_offers *offers) {
    bool is_cpu = device_takes_long_loops(s->device);
    uint64_t items = form_stage_items(stage), row = stage->range.global[0];
    /* Groups of up to `items`, with up to `width` of them along x. */
    const struct {
        form_rank rank;
        uint64_t width, items;
    } groups[] = {
        {RANK_OTHER, row, is_cpu && stage->range.rank > 1 ? row : USUAL_LANES},
        {RANK_LAST, is_cpu ? items : 32, is_cpu ? items : USUAL_LANES},
        {RANK_LAST, 64, is_cpu ? 1024 : 64},
        {RANK_LAST, VECTOR_ITEMS, items <= USUAL_LANES ? items / 2 : 64},
    };
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        device_facts narrowed = *s->device;
        narrowed.max_group_extent[0] = min_u64(narrowed.max_group_extent[0], groups[i].width);
        launch_range r = stage->range;
        range_fill_group(&r, &s->binding->kernels[stage->stage->id], &narrowed, groups[i].items);
        if (!stage->range.has_local || memcmp(r.local, stage->range.local, sizeof r.local) != 0) {
            form_offer(offers, groups[i].rank,
                       (form_shape){.local = {(uint32_t)r.local[0], (uint32_t)r.local[1],
                                              (uint32_t)r.local[2]}});
        }
    }
}

const form_operations form_local = {
    .purpose = "another work-group size",
    .obstacle = obstacle,
    .offer = offer,
};
