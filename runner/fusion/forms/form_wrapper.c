/* One stage's kernel, called from a generated one that knows its integers and its buffers. */
#include "fusion/candidates.h"
#include "fusion/folding.h"
#include "fusion/generator.h"
#include "fusion/obstacles.h"
#include "fusion/subscripts.h"

#define PIECES_PER_CORE 8

static void offer(const form_survey *s, const loop_stage *stage, form_offers *offers) {
    if (!device_takes_long_loops(s->device)) {
        form_offer(offers, RANK_LIKELY, (form_shape){.width = 1});
        return;
    }
    uint32_t width = form_piece_width(s, stage, SMALL_GRID_ITEMS, PIECES_PER_CORE);
    uint32_t room = form_is_opaque(s, stage) ? 0 : width;
    for (uint32_t edge = 1; edge <= 2; edge++) {
        form_offer(
            offers, edge == 1 ? RANK_LIKELY : RANK_OTHER,
            (form_shape){.width = width, .edge = 2 * edge <= room ? edge : 0, .local = {1, 1, 1}});
    }
}

static launch_range generate(generator *g) {
    const launch_range *items = &g->stages[0]->range;
    if (g->shape->edge > 0 && folding_goes_by_expression(g->survey->source, g->survey->device)) {
        g->source = subscripts_ease(g->survey->source, g->out.arena);
    }
    generate_row(g, 0, items, g->shape->width);
    generate_kernel_head(g);
    text_printf(&g->out, "    if (clr_%u > 0)\n", generate_input(g, INPUT_STEP_COUNT, 0));
    generate_own_row(g, 0);
    text_add(&g->out, "}\n");
    return generate_piece_range(g, items);
}

const form_operations form_wrapper = {
    .purpose = "a specialised kernel",
    .obstacle = obstacle_to_calling,
    .offer = offer,
    .generate = generate,
};
