/* Each work-item makes many steps by itself, while its data is in the cache. */
#include "fusion/candidates.h"
#include "fusion/generator.h"
#include "fusion/obstacles.h"

#include <string.h>

/* An item's elements would be other bytes in each type. */
static const char *retyping_obstacle(const form_survey *s, const bound_kernel *kernel,
                                     const char **types) {
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const declared_argument *declared = kernel->arguments[i].declared;
        uint32_t buffer = kernel->arguments[i].buffer;
        if (declared->kind == DECLARED_POINTER) {
            const char *type = declared->is_struct ? "struct" : scalar_name(declared->type.scalar);
            if (types[buffer] && strcmp(types[buffer], type) != 0) {
                return arena_printf(s->arena, "buffer \"%s\" is passed as two types",
                                    s->job->buffers[buffer].name);
            }
            types[buffer] = type;
        }
    }
    return NULL;
}

static const char *obstacle(const form_survey *s, const loop_stage *unused) {
    (void)unused;
    const char *why = obstacle_to_fusing(s, FORM_ITEM), *unmarked = NULL;
    const char **types = ARENA_ARRAY(s->arena, const char *, s->job->buffer_count);
    for (uint32_t i = 0; !why && i < s->fused_count; i++) {
        const job_stage *stage = s->fused[i]->stage;
        const launch_range *own = &s->fused[i]->range, *largest = &s->largest->range;
        if (!s->fused[i]->launches) {
            continue;
        }
        if (memcmp(own->global, largest->global, sizeof own->global) != 0
            || memcmp(own->offset, largest->offset, sizeof own->offset) != 0) {
            return arena_printf(s->arena, "%s has another range than %s", stage->label,
                                s->largest->stage->label);
        }
        why = retyping_obstacle(s, &s->binding->kernels[stage->id], types);
        unmarked = unmarked || stage->kernel.independent ? unmarked : stage->label;
    }
    /* This comes last, so that nobody is asked for a promise that would not be enough. */
    return why || !unmarked
               ? why
               : arena_printf(s->arena,
                              "%s is not marked; if no work-item touches an element that another "
                              "writes, add `independent: true`",
                              unmarked);
}

static void offer(const form_survey *s, const loop_stage *unused, form_offers *offers) {
    (void)unused;
    if (!device_takes_long_loops(s->device)) {
        form_offer(offers, RANK_BEST, (form_shape){.width = 1});
        return;
    }
    form_shape wide = {.width = form_piece_width(s, s->largest, 256, 1), .local = {1, 1, 1}};
    form_shape narrow = {.width = form_piece_width(s, s->largest, 64, 1), .local = {1, 1, 1}};
    bool is_large = form_stage_items(s->largest) > SMALL_GRID_ITEMS;
    form_offer(offers, RANK_BEST, is_large ? wide : narrow);
    form_offer(offers, RANK_BEST, is_large ? narrow : wide);
}

/* A step passes over the work-item's whole piece, so that the items' arithmetic overlaps. */
static launch_range generate(generator *g) {
    const launch_range *items = &g->survey->largest->range;
    for (uint32_t i = 0; i < g->stage_count; i++) {
        if (g->stages[i]->launches) {
            generate_row(g, i, items, g->shape->width);
        }
    }
    generate_kernel_head(g);
    text_printf(&g->out, "    for (; clr_%1$u > 0; clr_%1$u--) {\n",
                generate_input(g, INPUT_STEP_COUNT, 0));
    for (uint32_t i = 0; i < g->stage_count; i++) {
        if (g->stages[i]->launches) {
            generate_own_row(g, i);
            generate_kernel_end(g);
        } else {
            generate_swap(g, &g->stages[i]->stage->swap);
        }
    }
    generate_step_end(g);
    text_add(&g->out, "    }\n}\n");
    return generate_piece_range(g, items);
}

const form_operations form_item = {
    .purpose = "many steps a launch, for each work-item",
    .fuses = true,
    .false_promise = "`independent: true` is false: work-items use each other's elements",
    .obstacle = obstacle,
    .offer = offer,
    .generate = generate,
};
