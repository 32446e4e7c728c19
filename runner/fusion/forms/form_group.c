/* One work-group makes many steps, and copies frames too. Its work-items share the items of each
 * stage, but on a CPU one takes them all. Where there are teams, it is their work-group. */
#include "base/checked.h"
#include "base/units.h"
#include "fusion/candidates.h"
#include "fusion/generator.h"
#include "fusion/obstacles.h"
#include "fusion/steering/control.h"
#include "fusion/steering/course.h"
#include "fusion/teams.h"

#define MOST_ITEMS (8 * SMALL_GRID_ITEMS)

static const char *obstacle_of(const form_survey *s) {
    const char *why = s->course ? s->course->obstacle : obstacle_to_fusing(s, FORM_GROUP);
    if (why || form_stage_items(s->largest) <= MOST_ITEMS) {
        return why;
    }
    return arena_printf(s->arena, "%s has %s items, and one work-group takes at most %s",
                        s->largest->stage->label, format_count(form_stage_items(s->largest)).text,
                        format_count(MOST_ITEMS).text);
}

static const char *obstacle(const form_survey *s, const loop_stage *unused) {
    (void)unused;
    const char *why = obstacle_of(s);
    if (why == NULL || !course_may_help(s->job, s->binding->loop)) {
        return why;
    }
    form_survey steered = course_survey(s, FORM_GROUP);
    const char *steered_why = obstacle_of(&steered);
    /* A course takes no team, so its reason would hide the one that can be mended. */
    return steered_why && first_team(s) ? why : steered_why;
}

static void offer_shapes(const form_survey *s, form_offers *offers) {
    if (obstacle_of(s)) {
        return;
    }
    uint64_t items = form_stage_items(s->largest);
    form_rank rank = items <= SMALL_GRID_ITEMS ? RANK_GOOD : RANK_FAIR;
    const loop_stage *team = first_team(s);
    form_shape own = {.is_steered = s->course != NULL};
    for (int axis = 0; axis < 3; axis++) {
        own.local[axis] = team ? (uint32_t)team->range.local[axis] : 1;
    }
    if (device_takes_long_loops(s->device)) {
        static const uint32_t edges[] = {1, VECTOR_ITEMS, 0};
        uint64_t room = form_is_opaque(s, s->largest) ? 0 : s->largest->range.global[0];
        own.carried = steered_straight_source(s) != NULL;
        for (size_t i = 0; i < COUNT_OF(edges); i++) {
            own.edge = 2 * edges[i] <= room ? edges[i] : 0;
            form_offer(offers, rank, own);
        }
        own.carried = 0;
        form_offer(offers, rank, own);
        return;
    }
    if (team) {
        form_offer(offers, rank, own);
        return;
    }
    uint64_t most = form_most_lanes(s);
    form_offer(offers, rank,
               (form_shape){.is_steered = s->course != NULL,
                            .local = {(uint32_t)min_u64(most, USUAL_LANES), 1, 1}});
    form_offer(offers, rank,
               (form_shape){.is_steered = s->course != NULL, .local = {(uint32_t)most, 1, 1}});
}

static void offer(const form_survey *s, const loop_stage *unused, form_offers *offers) {
    (void)unused;
    offer_shapes(s, offers);
    if (course_may_help(s->job, s->binding->loop)) {
        form_survey steered = course_survey(s, FORM_GROUP);
        offer_shapes(&steered, offers);
    }
}

static uint32_t group_items(const generator *g) {
    return g->shape->local[0] * g->shape->local[1] * g->shape->local[2];
}

/* The work-items that share a stage's items. */
static uint32_t lanes_of(const generator *g) {
    return device_takes_long_loops(g->survey->device) ? 1 : group_items(g);
}

/* A lone work-item only has to keep the compiler from moving accesses of different types. */
static void write_barrier(generator *g) {
    text_printf(&g->out, "        %s(CLK_GLOBAL_MEM_FENCE%s);\n",
                group_items(g) > 1 ? "barrier" : "clr_fence",
                first_team(g->survey) ? " | CLK_LOCAL_MEM_FENCE" : "");
}

static void write_shared_loop(generator *g, uint64_t count) {
    uint32_t lanes = lanes_of(g);
    g->rows += divide_up(count, lanes) + 1;
    text_add(&g->out, lanes < group_items(g) ? "        if (clr_lane == 0)\n" : "");
    text_printf(&g->out, "        for (int clr_i = %s; clr_i < %" PRIu64 "; clr_i += %u)\n",
                lanes > 1 ? "clr_lane" : "0", count, lanes);
}

/* Both ends are aligned to `unit_bytes`. */
static void write_copy(generator *g, const char *to, uint32_t from, uint64_t from_offset_bytes,
                       uint64_t size_bytes, uint32_t unit_bytes) {
    const char *unit = unit_bytes == 1 ? "uchar" : unit_bytes == 2 ? "ushort" : "uint";
    unit_bytes = (uint32_t)min_u64(unit_bytes, 4);
    write_shared_loop(g, size_bytes / unit_bytes);
    text_printf(&g->out,
                "            ((global %1$s *)(%2$s))[clr_i] = ((global %1$s *)clr_%3$u)[%4$" PRIu64
                " + clr_i];\n",
                unit, to, generate_input(g, INPUT_BUFFER, from), from_offset_bytes / unit_bytes);
}

static void write_group_stage(generator *g, uint32_t index) {
    const job_stage *stage = g->stages[index]->stage;
    if (stage->kind == STAGE_SWAP) {
        generate_swap(g, &stage->swap);
        return;
    }
    if (stage->kind == STAGE_COPY) {
        const job_buffer *from = &g->survey->job->buffers[stage->copy.from];
        uint32_t to = generate_input(g, INPUT_BUFFER, stage->copy.to);
        write_copy(g, arena_printf(g->out.arena, "clr_%u", to), stage->copy.from, 0, from->bytes,
                   scalar_bytes(from->type.scalar));
    } else if (stage_is_team(g->survey, g->stages[index])) {
        g->rows++;
        generate_team_call(g, index);
    } else {
        launch_range r = g->stages[index]->range;
        uint32_t pieces = lanes_of(g) > 1 ? (uint32_t)r.global[0] : 1;
        write_shared_loop(g, pieces * r.global[1] * r.global[2]);
        text_printf(&g->out,
                    "            clr_row_%1$u(clr_i %% %2$u, clr_i / %2$u %% %3$u, "
                    "clr_i / %2$u / %3$u, clr_passed);\n",
                    index, pieces, (uint32_t)r.global[1]);
    }
    write_barrier(g);
    generate_kernel_end(g);
}

static void write_frame(generator *g, uint32_t index) {
    const job_output *output = &g->survey->job->outputs[index];
    uint32_t after = generate_input(g, INPUT_FRAME_AFTER, index);
    uint32_t at = generate_input(g, INPUT_FRAME_AT, index);
    uint32_t unit_bytes = scalar_bytes(output->how.source);
    const char *to =
        arena_printf(g->out.arena, "clr_%u + clr_%u", generate_input(g, INPUT_BLOCK, 0), at);
    text_printf(&g->out, "        if (--clr_%u == 0) {\n", after);
    write_copy(g, to, output->buffer, (uint64_t)output->how.kept.offset * unit_bytes,
               output->spec.frame_bytes, unit_bytes);
    text_printf(&g->out, "        clr_%u = %" PRIu64 "L; clr_%u += %" PRIu64 "UL;\n        }\n",
                after, min_u64(output->spec.every, INT64_MAX), at, output->spec.frame_bytes);
    write_barrier(g);
}

static launch_range generate(generator *g) {
    if (g->shape->is_steered) {
        return generate_steered(g, UINT64_MAX);
    }
    const uint32_t *local = g->shape->local;
    for (uint32_t i = 0; i < g->stage_count; i++) {
        if (g->stages[i]->launches && !stage_is_team(g->survey, g->stages[i])) {
            const launch_range *items = &g->stages[i]->range;
            generate_row(g, i, items, lanes_of(g) > 1 ? 1 : (uint32_t)items->global[0]);
        }
    }
    text_printf(&g->out,
                "#define clr_lane ((get_local_id(2) * %2$u + get_local_id(1)) * %1$u + "
                "get_local_id(0))\n",
                local[0], local[1]);
    if (first_team(g->survey)) {
        text_printf(&g->out, "__attribute__((reqd_work_group_size(%u, %u, %u)))\n", local[0],
                    local[1], local[2]);
    }
    generate_kernel_head(g);
    text_printf(&g->out, "    for (; clr_%1$u > 0; clr_%1$u--) {\n",
                generate_input(g, INPUT_STEP_COUNT, 0));
    for (uint32_t i = 0; i < g->stage_count; i++) {
        write_group_stage(g, i);
    }
    for (uint32_t i = 0; i < g->survey->job->output_count; i++) {
        if (form_gathers(FORM_GROUP, g->survey->job, i)) {
            write_frame(g, i);
        }
    }
    generate_step_end(g);
    text_add(&g->out, "    }\n}\n");
    return (launch_range){.rank = local[2] > 1   ? 3
                                  : local[1] > 1 ? 2
                                                 : 1,
                          .has_local = true,
                          .global = {local[0], local[1], local[2]},
                          .local = {local[0], local[1], local[2]}};
}

const form_operations form_group = {
    .purpose = "many steps a launch, in one work-group",
    .fuses = true,
    .is_one_group = true,
    .obstacle = obstacle,
    .offer = offer,
    .generate = generate,
};
