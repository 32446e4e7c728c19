/* A large grid runs ahead of the host: one work-group steers the loop, and leaves each large task
 * to a launch over the whole device. */
#include "fusion/candidates.h"
#include "fusion/steering/control.h"
#include "fusion/steering/course.h"

/* A task this much smaller than the largest is not worth a launch of its own. */
#define SMALL_SHARE 8

static bool makes_host_wait(const form_survey *s) {
    uint32_t uses = 0;
    for (uint32_t i = 0; i < s->fused_count; i++) {
        uses |= s->fused[i]->uses;
    }
    for (uint32_t i = 0; i < s->job->output_count; i++) {
        uses |=
            s->course->outputs[i].way == FRAMES_WATCHED ? expr_uses(s->job->outputs[i].when) : 0;
    }
    return uses & EXPR_USES_BUFFER;
}

static const char *obstacle(const form_survey *s, const loop_stage *unused) {
    (void)unused;
    if (course_may_help(s->job, s->binding->loop)) {
        form_survey steered = course_survey(s, FORM_AHEAD);
        if (steered.course->obstacle || makes_host_wait(&steered)) {
            return steered.course->obstacle;
        }
    }
    return "no expression reads a buffer often, so the host seldom waits";
}

static void offer(const form_survey *s, const loop_stage *unused, form_offers *offers) {
    (void)unused;
    form_survey steered = course_survey(s, FORM_AHEAD);
    uint64_t items = form_stage_items(steered.largest);
    form_rank rank = items > SMALL_GRID_ITEMS ? RANK_GOOD : RANK_FAIR;
    form_shape offered = {.is_steered = true, .local = {1, 1, 1}};
    if (device_takes_long_loops(s->device)) {
        offered.edge = !form_is_opaque(s, steered.largest);
        offered.carried = steered_straight_source(&steered) != NULL;
    } else {
        offered.local[0] = (uint32_t)min_u64(form_most_lanes(&steered), USUAL_LANES);
    }
    form_offer(offers, rank, offered);
}

static launch_range generate(generator *g) {
    uint64_t largest = form_stage_items(g->survey->largest);
    return generate_steered(g, min_u64(largest / SMALL_SHARE + 1, SMALL_GRID_ITEMS));
}

const form_operations form_ahead = {
    .purpose = "conditions on the device, which runs ahead of the host",
    .fuses = true,
    .obstacle = obstacle,
    .offer = offer,
    .generate = generate,
};
