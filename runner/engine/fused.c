/* Advances many steps in one launch. Such a launch ends where the host is needed: at a checkpoint,
 * before a stage with `every`, at a sample, at a frame that it cannot gather, and when the batch is
 * long enough. So all of those fall where they would without it. */
#include "engine/state.h"

#include "base/checked.h"
#include "engine/fusing/gathering.h"
#include "engine/fusing/steered.h"

#include <string.h>

struct fusion {
    wrapped *kernel;
    uint32_t steps_per_work; /* how many steps weigh as much in a batch as one launch */
    uint64_t deep_steps;  /* with a depth: the steps of a launch, whatever the batch has room for */
    uint32_t *takes_from; /* by buffer: whose memory one step's swaps give it */
    device_memory **before; /* by buffer */
    gatherer gatherer;
    steered *steered; /* which then does all the work; or NULL */
};

static uint32_t *step_permutation(const job *j, const loop_stage *loop, arena *a) {
    uint32_t *from = ARENA_ARRAY(a, uint32_t, j->buffer_count);
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        from[i] = i;
    }
    for (const loop_stage *s = loop; s < loop + j->stage_count; s++) {
        for (uint32_t i = 1; s->every_step && i < s->buffer_count; i++) {
            if (s->buffers[i].use & BUFFER_SWAPPED) {
                uint32_t held = from[s->buffers[i - 1].buffer];
                from[s->buffers[i - 1].buffer] = from[s->buffers[i].buffer];
                from[s->buffers[i].buffer] = held;
            }
        }
    }
    return from;
}

fusion *fused_open(engine *e, wrapped *kernel, const form_choice *choice) {
    const job *j = e->job;
    fusion *f = ARENA_NEW(&e->arena, fusion);
    *f = (fusion){
        .kernel = kernel,
        .steps_per_work = (uint32_t)round_up(max_u64(1, choice->steps_per_work),
                                             max_u64(1, kernel->form.carried)),
        .deep_steps = min_u64(kernel->form.depth, max_u64(1, 1000 * LONGEST_DEEP_LAUNCH_NS
                                                                 / max_u64(1, choice->step_ps))),
        .takes_from = step_permutation(j, e->what->binding->loop, &e->arena),
        .before = ARENA_ARRAY(&e->arena, device_memory *, j->buffer_count),
        .gatherer = gatherer_open(e),
        .steered = kernel->form.is_steered ? steered_open(e, kernel) : NULL,
    };
    for (uint32_t i = 0; i < j->output_count; i++) {
        f->gatherer.is_gathered[i] = form_gathers(kernel->form.kind, j, i);
    }
    return f;
}

/* How far a launch may go ---------------------------------------------------------------------- */

/* The step before which the host has to run one itself, or `until`. */
static uint64_t next_host_step(const engine *e, uint64_t until) {
    const stage_list *loop = &e->job->sections[SECTION_LOOP];
    until = min_u64(until, e->fusion->kernel->program.step_limit);
    if (e->step < e->order->careful_until) {
        until = min_u64(until, e->order->careful_from);
    }
    for (uint32_t i = 0; e->fusion->steered == NULL && i < loop->count; i++) {
        if (!e->what->binding->loop[loop->stages[i].id].every_step) {
            until = min_u64(until, round_up(e->step + 1, loop->stages[i].every) - 1);
        }
    }
    return max_u64(until, e->step);
}

uint64_t fused_reach(const engine *e, uint64_t until, uint64_t work) {
    if (e->fusion == NULL) {
        return e->step;
    }
    if (e->fusion->steered != NULL) {
        return steered_reach(e->fusion->steered, next_host_step(e, until));
    }
    uint64_t steps =
        min_u64(capped_mul(work, e->fusion->steps_per_work), e->fusion->kernel->program.most_steps);
    steps = e->fusion->deep_steps > 0 ? e->fusion->deep_steps : steps;
    uint64_t end = next_host_step(e, min_u64(until, e->step + steps));
    for (uint32_t i = 0; i < e->job->output_count; i++) {
        end = e->fusion->gatherer.is_gathered[i] ? end : min_u64(end, e->frames[i].next);
        end = min_u64(end, e->samples[i].next);
    }
    return end;
}

/* The launch --------------------------------------------------------------------------------- */

static void follow_swaps(engine *e, uint64_t steps) {
    const fusion *f = e->fusion;
    memcpy(f->before, e->memory, e->job->buffer_count * sizeof(device_memory *));
    for (uint32_t i = 0; i < e->job->buffer_count; i++) {
        uint32_t period = 1, from = i;
        for (uint32_t k = f->takes_from[i]; k != i; k = f->takes_from[k]) {
            period++;
        }
        for (uint64_t turns = steps % period; turns > 0; turns--) {
            from = f->takes_from[from];
        }
        e->memory[i] = f->before[from];
    }
}

bool fused_launch(engine *e, uint64_t end, error *err) {
    fusion *f = e->fusion;
    if (f->steered != NULL) {
        return steered_advance(f->steered, end, err);
    }
    if (!gatherer_find_rooms(e, &f->gatherer, &end, err)) {
        return false;
    }
    wrapped_order order = {.memory = e->memory,
                           .scope = &e->scope,
                           .steps = (uint32_t)(end - e->step),
                           .block = f->gatherer.block,
                           .frames = f->gatherer.frames};
    atomic_store_explicit(&e->link->enqueued_step, end, memory_order_relaxed);
    if (!profile_enter(e, PROFILE_FUSED, 0, order.steps, err)
        || !wrapped_launch(f->kernel, e->device, &order, err) || !profile_leave(e, err)) {
        return false;
    }
    gatherer_take(e, &f->gatherer, end);
    follow_swaps(e, order.steps);
    e->idle_work += divide_up(order.steps, f->steps_per_work) - 1;
    steps_stand_at(e, end);
    return true;
}
