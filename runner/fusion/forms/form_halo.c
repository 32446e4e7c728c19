/* Time blocking: several steps pass over the rows of a grid while those are in the cache.
 *
 * The last axis is cut into slabs of `width` positions, and each work-item has a band of slabs. A
 * front moves along the band, and the kernels of all the steps follow it, each with a greater lag
 * than the one before: greater by the larger of their two halos. So what a kernel reads has been
 * written, and what it overwrites has been read.
 *
 *            slabs        The first pass (a) leaves out a kernel's lag at both ends of each band,
 *     bbbaaaaabbbbbbaaa   so bands share nothing. The second (b) fills the triangle around each
 *     bbaaaaaaabbbbaaaa   band's start, which for the first band lies across the ends of the axis.
 *     baaaaaaaaabbaaaaa
 *     aaaaaaaaaaaaaaaaa   A single step has a pass for each kernel, and so trusts no halo. */
#include "base/checked.h"
#include "base/units.h"
#include "fusion/candidates.h"
#include "fusion/folding.h"
#include "fusion/generator.h"
#include "fusion/obstacles.h"
#include "fusion/subscripts.h"

#include <stdlib.h>

/* The least items in a slab, so that moving the front costs little. A flat slab is one loop. */
#define SLAB_ITEMS 128
#define FLAT_SLAB_ITEMS 1024
#define LEAST_SLABS_PER_CORE 32
/* What a core has to itself on most processors. */
#define OWN_CACHE_BYTES (512 * KIB)
#define WIDE_EDGE_ITEMS 16
#define LEAST_DEPTH 2
#define USUAL_DEPTH 8
#define MOST_DEPTH 16
/* More bands even out the cores' work, but each has a triangle whose rows are loaded twice. */
#define MOST_BANDS_PER_CORE 4
#define BAND_TRIANGLES 16

static uint64_t extent_of(const loop_stage *stage) {
    return stage->range.global[stage->range.rank - 1];
}

static uint64_t cores_of(const form_survey *s) {
    return max_u64(1, s->device->compute_units);
}

/* By how many slabs the next kernel, of this step or the next, trails the Nth stage. */
static uint64_t gap_after(const form_survey *s, uint32_t n, uint32_t width) {
    if (!s->fused[n]->launches) {
        return 0;
    }
    uint32_t next = n;
    do {
        next = (next + 1) % s->fused_count;
    } while (!s->fused[next]->launches);
    uint64_t halo = max_u64(s->fused[n]->stage->kernel.halo, s->fused[next]->stage->kernel.halo);
    return divide_up(min_u64(halo, extent_of(s->largest)), width);
}

/* The slabs that each step adds to a triangle. No band may be narrower than its triangle. */
static uint64_t step_span(const form_survey *s, uint32_t width) {
    uint64_t lag = 0;
    for (uint32_t n = 0; n < s->fused_count; n++) {
        lag += gap_after(s, n, width);
    }
    return max_u64(1, 2 * lag);
}

/* Obstacles and shapes ----------------------------------------------------------------------- */

static const char *axis_obstacle(const form_survey *s, const loop_stage *stage) {
    const launch_range *own = &stage->range, *largest = &s->largest->range;
    bool same_extent = extent_of(stage) == extent_of(s->largest);
    return same_extent && own->offset[own->rank - 1] == largest->offset[largest->rank - 1]
               ? NULL
               : arena_printf(s->arena, "%s and %s differ in the last entry of `%s`",
                              stage->stage->label, s->largest->stage->label,
                              same_extent ? "offset" : "global");
}

static const char *request_for_halo(const form_survey *s, const job_stage *stage) {
    return arena_printf(s->arena,
                        stage->kernel.independent
                            ? "%s has no `halo`; as it is independent, `halo: 0` would be true"
                            : "%s has no `halo`; if it writes only at its own place along the last "
                              "entry of `global`, and reads at most H from there, add `halo: H`",
                        stage->label);
}

static const char *obstacle(const form_survey *s, const loop_stage *unused) {
    (void)unused;
    if (!device_takes_long_loops(s->device)) {
        return "it needs a CPU's caches and long loops, and has no shape for a GPU";
    }
    const char *why = obstacle_to_fusing(s, FORM_HALO);
    const job_stage *unmarked = NULL;
    for (uint32_t n = 0; !why && n < s->fused_count; n++) {
        const job_stage *stage = s->fused[n]->stage;
        if (s->fused[n]->launches) {
            why = axis_obstacle(s, s->fused[n]);
            unmarked = unmarked || stage->kernel.has_halo ? unmarked : stage;
        }
    }
    if (!why && extent_of(s->largest) < LEAST_DEPTH * step_span(s, 1)) {
        return arena_printf(
            s->arena, "the last entry of `global` is %s, and a block of %d steps needs at least %s",
            format_count(extent_of(s->largest)).text, LEAST_DEPTH,
            format_count(LEAST_DEPTH * step_span(s, 1)).text);
    }
    /* This comes last, so that nobody is asked for a promise that would not be enough. */
    return why || !unmarked ? why : request_for_halo(s, unmarked);
}

/* The items in a row of the grid that a flat range walks through; 0 if that is not known. */
static uint64_t flat_row_items(const form_survey *s) {
    const job_stage *stage = s->largest->stage;
    const bound_kernel *kernel = &s->binding->kernels[stage->id];
    const char *divisor = s->largest->range.rank == 1 && !form_is_opaque(s, s->largest)
                              ? subscripts_first_divisor(s->source, stage->kernel.name, s->arena)
                              : NULL;
    int64_t items = divisor ? strtoll(divisor, NULL, 0) : 0;
    for (uint32_t i = 0; divisor && i < kernel->signature->facts.argument_count; i++) {
        int64_t value = 0;
        if (strcmp(kernel->arguments[i].declared->name, divisor) == 0
            && form_bakes(&kernel->arguments[i], &value)) {
            items = value;
        }
    }
    return items >= 2 * VECTOR_ITEMS && extent_of(s->largest) % (uint64_t)items == 0
               ? (uint64_t)items
               : 0;
}

static bool has_room(const form_survey *s, uint64_t width) {
    return extent_of(s->largest) / width >= LEAST_DEPTH * step_span(s, (uint32_t)width);
}

static uint32_t slab_width(const form_survey *s) {
    uint64_t extent = extent_of(s->largest), row = flat_row_items(s);
    uint64_t most = max_u64(1, extent / cores_of(s) / LEAST_SLABS_PER_CORE);
    uint64_t width = min_u64(most, divide_up(SLAB_ITEMS, form_stage_items(s->largest) / extent));
    if (row > 0 && has_room(s, round_up(width, row))) {
        width = round_up(width, row);
    } else if (s->largest->range.rank == 1) {
        width = max_u64(1, round_down(min_u64(most, FLAT_SLAB_ITEMS), VECTOR_ITEMS));
    }
    return has_room(s, width) ? (uint32_t)width : 1;
}

/* Whether rows can be eased and widened; see subscripts.h. */
static bool takes_wide_rows(const form_survey *s) {
    bool takes = folding_goes_by_expression(s->source, s->device);
    for (uint32_t n = 0; takes && n < s->fused_count; n++) {
        takes = !s->fused[n]->launches || !form_is_opaque(s, s->fused[n]);
    }
    return takes;
}

/* With a whole vector for each edge, the inside of a row is aligned and has nothing left over. */
static uint32_t edge_items(const form_survey *s) {
    uint64_t row = flat_row_items(s);
    row = row > 0 ? row : s->largest->range.global[0];
    return row >= SLAB_ITEMS && takes_wide_rows(s) ? WIDE_EDGE_ITEMS : 1;
}

static uint64_t bytes_of_a_step(const form_survey *s) {
    bool *is_counted = ARENA_ARRAY(s->arena, bool, s->job->buffer_count);
    uint64_t bytes = 0;
    for (uint32_t n = 0; n < s->fused_count; n++) {
        for (uint32_t k = 0; k < s->fused[n]->buffer_count; k++) {
            uint32_t buffer = s->fused[n]->buffers[k].buffer;
            bytes = capped_add(bytes, is_counted[buffer] ? 0 : s->job->buffers[buffer].bytes);
            is_counted[buffer] = true;
        }
    }
    return bytes;
}

static void offer(const form_survey *s, const loop_stage *unused, form_offers *offers) {
    (void)unused;
    uint32_t width = slab_width(s);
    uint64_t slabs = extent_of(s->largest) / width, span = step_span(s, width);
    uint64_t cached_slabs = OWN_CACHE_BYTES / max_u64(1, bytes_of_a_step(s) / slabs);
    uint64_t depth = clamp_u64(2 * cached_slabs / span, USUAL_DEPTH, MOST_DEPTH);
    depth = clamp_u64(slabs / cores_of(s) / span, LEAST_DEPTH, depth);
    form_shape blocked = {
        .width = width, .edge = edge_items(s), .depth = (uint32_t)depth, .local = {1, 1, 1}};
    form_offer(offers, form_stage_items(s->largest) > SMALL_GRID_ITEMS ? RANK_BEST : RANK_OTHER,
               blocked);
}

/* The kernel --------------------------------------------------------------------------------- */

static uint64_t band_count(const form_survey *s, const form_shape *chosen) {
    uint64_t slabs = extent_of(s->largest) / chosen->width, cores = cores_of(s);
    uint64_t most = slabs / (chosen->depth * step_span(s, chosen->width));
    return min_u64(most, cores * clamp_u64(most / cores / BAND_TRIANGLES, 1, MOST_BANDS_PER_CORE));
}

/* Has the Nth stage, which is flat, called by row and column. LLVM works these out by itself for a
 * power of two, and to be told would then only keep it from vectorising. */
static void write_unflattening(generator *g, uint32_t n, uint64_t row) {
    text_printf(&g->out,
                "static clr_inline void clr_flat_%1$u(int clr_x, int clr_y, int clr_z, "
                "clr_declared) {\n"
                "    int clr_i = clr_y * %2$u + clr_x;\n"
                "    clr_assume(clr_i >= 0);\n"
                "#if %2$u & (%2$u - 1)\n"
                "    clr_assume(clr_x == clr_i %% %2$u);\n"
                "    clr_assume(clr_y == clr_i / %2$u);\n"
                "#endif\n"
                "    clr_call_%1$u(clr_i, 0, 0, clr_passed);\n}\n"
                "#define clr_call_%1$u clr_flat_%1$u\n",
                n, (uint32_t)row);
}

/* clr_slab_N, for the Nth stage's items in a slab. The last takes the positions left over. */
static void write_slab(generator *g, uint32_t n, uint64_t flat_row) {
    launch_range items = g->stages[n]->range;
    uint32_t width = g->shape->width;
    if (items.rank == 1 && flat_row > 0 && width % flat_row == 0 && !g->opaque[n]) {
        write_unflattening(g, n, flat_row);
        items = (launch_range){.rank = 2, .global = {flat_row, items.global[0] / flat_row, 1}};
        width /= (uint32_t)flat_row;
    }
    generate_row(g, n, &items, items.rank == 1 ? width : (uint32_t)items.global[0]);
    text_printf(&g->out, "static clr_inline void clr_slab_%u(int clr_slab, clr_declared) {\n", n);
    uint32_t extent = (uint32_t)items.global[items.rank - 1];
    if (items.rank > 1) {
        text_printf(&g->out,
                    "    int clr_end = clr_slab == %1$u ? %2$u : (clr_slab + 1) * %3$u;\n"
                    "    for (int clr_p = clr_slab * %3$u; clr_p < clr_end; clr_p++)\n",
                    extent / width - 1, extent, width);
    }
    if (items.rank == 3) {
        text_printf(&g->out, "    for (int clr_y = 0; clr_y < %" PRIu64 "; clr_y++)\n",
                    items.global[1]);
    }
    const char *place = items.rank == 1   ? "clr_slab, 0, 0"
                        : items.rank == 2 ? "0, clr_p, 0"
                                          : "0, clr_y, clr_p";
    text_printf(&g->out, "        clr_row_%u(%s, clr_passed);\n}\n", n, place);
}

static void write_kernel_stage(generator *g, uint32_t n, uint32_t slabs) {
    text_printf(&g->out,
                "        if (clr_alone ? clr_%1$u == %2$u : clr_%1$u == (clr_d < 2 * clr_lag)) {\n"
                "            int clr_slab = clr_start + clr_d - clr_lag;\n"
                "            clr_slab += clr_slab < 0 ? %3$u : 0;\n"
                "            clr_assume(clr_slab >= 0);\n"
                "            clr_assume(clr_slab < %3$u);\n",
                generate_input(g, INPUT_PASS, 0), g->passes.for_one_step++, slabs);
    text_printf(&g->out, "            clr_slab_%u(clr_slab, clr_passed);\n", n);
    text_printf(&g->out,
                "        }\n        clr_lag += clr_alone ? 0 : %" PRIu64 ";\n"
                "        clr_fence(CLK_GLOBAL_MEM_FENCE);\n",
                gap_after(g->survey, n, g->shape->width));
    generate_kernel_end(g);
}

/* All that follows the front when it is clr_d slabs into the band. Each call has its own copies of
 * the step and of the pointers that are swapped. */
static void write_front(generator *g, uint32_t slabs) {
    text_printf(&g->out,
                "static clr_inline void clr_front(int clr_start, int clr_d, clr_declared) {\n"
                "    bool clr_alone = clr_%1$u == 1;\n"
                "    for (int clr_lag = 0; clr_%1$u > 0; clr_%1$u--) {\n",
                generate_input(g, INPUT_STEP_COUNT, 0));
    g->passes = (pass_counts){.for_more = 2};
    for (uint32_t n = 0; n < g->stage_count; n++) {
        if (g->stages[n]->launches) {
            write_kernel_stage(g, n, slabs);
        } else {
            generate_swap(g, &g->stages[n]->stage->swap);
        }
    }
    generate_step_end(g);
    text_add(&g->out, "    }\n}\n");
}

static launch_range generate(generator *g) {
    uint32_t slabs = (uint32_t)extent_of(g->survey->largest) / g->shape->width;
    uint64_t flat_row = flat_row_items(g->survey);
    g->has_wide_rows = takes_wide_rows(g->survey);
    g->source = g->has_wide_rows ? subscripts_ease(g->survey->source, g->out.arena) : NULL;
    for (uint32_t n = 0; n < g->stage_count; n++) {
        if (g->stages[n]->launches) {
            write_slab(g, n, flat_row);
        }
    }
    write_front(g, slabs);
    generate_kernel_head(g);
    text_printf(&g->out,
                "    int clr_start = get_global_id(0) * %1$uUL / get_global_size(0);\n"
                "    int clr_end = (get_global_id(0) + 1) * %1$uUL / get_global_size(0);\n"
                "    for (int clr_d = 0; clr_d < clr_end - clr_start; clr_d++)\n"
                "        clr_front(clr_start, clr_d, clr_passed);\n}\n",
                slabs);
    return (launch_range){.rank = 1,
                          .has_local = true,
                          .global = {band_count(g->survey, g->shape), 1, 1},
                          .local = {1, 1, 1}};
}

const form_operations form_halo = {
    .purpose = "several steps over rows that are in the cache",
    .fuses = true,
    .false_promise = "a `halo` is false: an element is read from further away, or written from "
                     "two positions",
    .obstacle = obstacle,
    .offer = offer,
    .generate = generate,
};
