/* Each work-item makes many steps by itself, while its data is in the cache. */
#include "base/checked.h"
#include "fusion/candidates.h"
#include "fusion/generator.h"
#include "fusion/obstacles.h"
#include "fusion/straight.h"

#include <string.h>

/* Carried steps are written out. With this many operations, loads and stores no longer count. */
#define MOST_CARRIED_OPERATIONS 160
/* With few registers, the processor must overlap the turns of the loop, which needs short ones. */
#define FEW_CARRIED_OPERATIONS 40
/* In a turn of the loop that carries: enough vectors that none waits for its own last result. */
#define TURN_ITEMS 64

/* An item's elements would be other bytes in each type. */
static const char *retyping_obstacle(const form_survey *s, const bound_kernel *kernel,
                                     const char **types) {
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const declared_argument *declared = kernel->arguments[i].declared;
        uint32_t buffer = kernel->arguments[i].buffer;
        if (declared->kind == DECLARED_POINTER) {
            const char *type =
                declared->is_struct ? declared->type_name : scalar_name(declared->type.scalar);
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

/* The compiler then sees what one kernel stores for the next. False where that could change a byte,
 * or where it could not vectorise the loop. */
static bool may_carry(const form_survey *s, straight_code *code) {
    return s->largest->range.global[0] >= TURN_ITEMS
           && folding_goes_by_expression(s->source, s->device)
           && folding_is_harmless_once(s->source, form_fused_kernels(s), FOLDING_ACROSS_KERNELS)
           && straighten(s->source, form_fused_kernels(s), s->arena, code);
}

static uint32_t steps_to_carry(const straight_code *code, uint64_t most_operations) {
    uint32_t steps = FORM_MOST_CARRIED;
    while (steps * code->operations > most_operations && steps > 1) {
        steps /= 2;
    }
    return steps;
}

/* Vectors and structs are shuffled at each load and store, so they are best carried far. */
static bool takes_only_scalars(const form_survey *s) {
    bool takes = true;
    for (uint32_t n = 0; n < s->fused_count; n++) {
        const bound_kernel *kernel = &s->binding->kernels[s->fused[n]->stage->id];
        uint32_t count = s->fused[n]->launches ? kernel->signature->facts.argument_count : 0;
        for (uint32_t i = 0; i < count; i++) {
            const declared_argument *declared = kernel->arguments[i].declared;
            takes &= declared->kind != DECLARED_POINTER
                     || (!declared->is_struct && declared->type.lanes == 1);
        }
    }
    return takes;
}

static void offer_carrying(const form_survey *s, bool is_large, form_offers *offers) {
    straight_code code;
    if (!may_carry(s, &code)) {
        return;
    }
    uint64_t width = min_u64(is_large ? 4 * TURN_ITEMS : TURN_ITEMS, s->largest->range.global[0]);
    form_shape carrying = {.width = (uint32_t)width, .local = {1, 1, 1}};
    if (!device_has_avx512(s->device) && takes_only_scalars(s)) {
        carrying.carried = steps_to_carry(&code, FEW_CARRIED_OPERATIONS);
        form_offer(offers, RANK_BEST, carrying);
    }
    carrying.carried = steps_to_carry(&code, MOST_CARRIED_OPERATIONS);
    form_offer(offers, RANK_BEST, carrying);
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
    offer_carrying(s, is_large, offers);
    form_offer(offers, RANK_BEST, is_large ? wide : narrow);
    form_offer(offers, RANK_BEST, is_large ? narrow : wide);
}

/* The carried steps of one item; without `calls`, only what they do to the names and the step. */
static void write_carried_steps(generator *g, bool calls) {
    for (uint32_t step = 0; step < g->shape->carried; step++) {
        for (uint32_t i = 0; i < g->stage_count; i++) {
            if (!g->stages[i]->launches) {
                generate_swap(g, &g->stages[i]->stage->swap);
            } else if (calls) {
                text_printf(&g->out, "        clr_call_%u(clr_x, clr_y, clr_z, clr_passed);\n", i);
            }
        }
        generate_step_end(g);
    }
}

/* An item's values are loaded once and stored once, so their layout hardly matters. Left alone,
 * the compiler would use one vector at a time; AVX2 has registers only for the two of a cache line.
 * With `assume_safety` it would also be free to move an item's store past its own load. */
static void write_carrying_row(generator *g) {
    uint32_t length = (uint32_t)g->survey->largest->range.global[0], width = g->shape->width;
    text_add(&g->out, "static clr_inline void clr_carry(int clr_x, int clr_y, int clr_z, "
                      "clr_declared) {\n");
    write_carried_steps(g, true);
    text_printf(&g->out,
                "}\nstatic clr_inline void clr_carry_row(int clr_piece, int clr_y, int clr_z, "
                "clr_restricted) {\n"
                "    int clr_from = clr_piece * %1$u;\n"
                "    int clr_to = clr_from + %1$u + (clr_piece == %2$u ? %3$u : 0);\n",
                width, length / width - 1, length % width);
    generate_wide_pragma(g);
    text_add(&g->out, "#if defined(__AVX2__) && !defined(__AVX512F__)\n"
                      "#pragma clang loop interleave_count(1)\n"
                      "#else\n#pragma clang loop interleave_count(4)\n#endif\n"
                      "#pragma clang loop vectorize(enable)\n"
                      "    for (int clr_x = clr_from; clr_x < clr_to; clr_x++) {\n"
                      "        clr_assume(clr_x >= 0);\n"
                      "        clr_carry(clr_x, clr_y, clr_z, clr_passed);\n    }\n}\n");
}

/* It leaves a lone step to the other loop, which does not rely on `independent`. */
static void write_carrying_loop(generator *g) {
    text_printf(&g->out,
                "    for (; clr_%1$u > 1 && clr_%1$u >= %2$u; clr_%1$u -= %2$u) {\n"
                "        clr_carry_row(get_global_id(0), get_global_id(1), get_global_id(2), "
                "clr_passed);\n",
                generate_input(g, INPUT_STEP_COUNT, 0), g->shape->carried);
    write_carried_steps(g, false);
    generate_kernel_end(g);
    text_add(&g->out, "    }\n");
}

/* A step passes over the work-item's whole piece, so that the items' arithmetic overlaps. */
static launch_range generate(generator *g) {
    const launch_range *items = &g->survey->largest->range;
    for (uint32_t i = 0; i < g->stage_count; i++) {
        if (g->stages[i]->launches) {
            generate_row(g, i, items, g->shape->width);
        }
    }
    straight_code code;
    bool carries =
        g->shape->carried > 0
        && straighten(g->survey->source, form_fused_kernels(g->survey), g->out.arena, &code);
    if (carries) {
        g->source = code.source;
        write_carrying_row(g);
    }
    generate_kernel_head(g);
    if (carries) {
        write_carrying_loop(g);
    }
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
