#include "fusion/candidates.h"

#include "base/checked.h"
#include "bind/range.h"

#include <string.h>

void form_offer(form_offers *offers, form_rank rank, form_shape offered) {
    offered.kind = offers->kind;
    offered.stage = offers->stage;
    uint32_t at = 0;
    for (uint32_t i = 0; i < offers->count; i++) {
        if (memcmp(&offers->items[i].shape, &offered, sizeof offered) == 0) {
            return;
        }
        at += offers->items[i].rank <= rank;
    }
    *ARENA_PUSH(offers->arena, offers->items, offers->count) = (form_candidate){0};
    memmove(offers->items + at + 1, offers->items + at,
            (offers->count - 1 - at) * sizeof *offers->items);
    offers->items[at] = (form_candidate){offered, rank};
}

uint32_t form_piece_width(const form_survey *s, const loop_stage *stage, uint64_t wanted,
                          uint64_t pieces) {
    uint64_t row = stage->range.global[0];
    uint64_t share = form_stage_items(stage) / max_u64(1, s->device->compute_units) / pieces;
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

/* A generated kernel needs at least the registers of each kernel that it calls. */
uint64_t form_most_lanes(const form_survey *s) {
    uint64_t most = min_u64(form_stage_items(s->largest), s->device->max_group_extent[0]);
    for (uint32_t i = 0; i < s->fused_count; i++) {
        if (s->fused[i]->launches) {
            most = min_u64(
                most, range_group_limit(&s->binding->kernels[s->fused[i]->stage->id], s->device));
        }
    }
    return most;
}

kernel_list form_fused_kernels(const form_survey *s) {
    const char **names = ARENA_ARRAY(s->arena, const char *, s->fused_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < s->fused_count; i++) {
        if (s->fused[i]->launches) {
            names[count++] = s->fused[i]->stage->kernel.name;
        }
    }
    return (kernel_list){names, count};
}

static uint64_t items_per_step(const loop_stage *stage) {
    return form_stage_items(stage) / stage->stage->every;
}

/* The largest first. */
static uint32_t largest_stages(const form_survey *s, const loop_stage *out[FORM_MOST_STAGES + 1]) {
    uint32_t count = 0;
    for (uint32_t id = 0; id < s->job->stage_count; id++) {
        const loop_stage *stage = &s->binding->loop[id];
        if (form_stage_items(stage) == 0) {
            continue;
        }
        uint32_t at = count;
        for (; at > 0 && items_per_step(out[at - 1]) < items_per_step(stage); at--) {
            out[at] = out[at - 1];
        }
        out[at] = stage;
        count += count < FORM_MOST_STAGES;
    }
    return count;
}

static void ask_forms(const form_survey *s, const loop_stage *stage, form_offers *offers) {
    offers->stage = stage ? stage->stage->id : 0;
    for (offers->kind = FORM_PLAIN + 1; offers->kind < FORM_COUNT; offers->kind++) {
        const form_operations *form = form_of(offers->kind);
        if (form->fuses == (stage == NULL) && !form->obstacle(s, stage)) {
            form->offer(s, stage, offers);
        }
    }
}

form_offers form_candidates(const form_survey *s) {
    form_offers offers = {.arena = s->arena};
    ask_forms(s, NULL, &offers);
    const loop_stage *stages[FORM_MOST_STAGES + 1];
    for (uint32_t i = 0, count = largest_stages(s, stages); i < count; i++) {
        form_survey alone = form_survey_for(s, stages[i]);
        ask_forms(&alone, stages[i], &offers);
    }
    return offers;
}
