/* How long a job will take, before anything has been timed. */
#include "tuner/tuning.h"

#include "base/checked.h"
#include "bind/range.h"

#define GUESSED_COMMAND_NS 5000
#define GUESSED_WAIT_NS 20000
#define GUESSED_ITEM_NS 2
#define GUESSED_BYTES_PER_NS 8
#define GUESSED_LOOP_TURNS 20

/* `steps` is only a bound for a job with a `stop`, and people leave it generous. */
#define STOPPING_SHARE 10

uint64_t tuning_expected_steps(const job *j) {
    return job_may_stop_early(j) ? job_own_steps(j) / STOPPING_SHARE : job_own_steps(j);
}

static uint64_t guess_runs(const job_stage *stage, uint64_t steps) {
    uint64_t runs = steps / stage->every;
    for (const job_stage *outer = stage->parent; outer != NULL; outer = outer->parent) {
        uint64_t times = GUESSED_LOOP_TURNS;
        error ignored;
        if (expr_uses(outer->repeat.times) == 0
            && !expr_eval_count(outer->repeat.times, NULL, &times, &ignored)) {
            return 0;
        }
        runs = capped_mul(runs, times) / outer->every;
    }
    return runs;
}

static uint64_t guess_launch_ns(const engine_job *what, const job_stage *stage) {
    const loop_stage *described = &what->binding->loop[stage->id];
    if (!described->has_range) {
        return GUESSED_COMMAND_NS;
    }
    uint64_t turns = what->binding->kernels[stage->id].has_loop ? GUESSED_LOOP_TURNS : 1;
    uint64_t items = range_item_count(&described->range), bytes = 0;
    for (uint32_t i = 0; i < described->buffer_count; i++) {
        bytes = capped_add(bytes, what->job->buffers[described->buffers[i].buffer].bytes);
    }
    return capped_add(GUESSED_COMMAND_NS + bytes / GUESSED_BYTES_PER_NS,
                      capped_mul(items, GUESSED_ITEM_NS * turns));
}

static uint64_t guess_ns(const engine_job *what, uint64_t steps) {
    const job *j = what->job;
    uint64_t total_ns = 0;
    for (uint32_t id = 0; id < j->stage_count; id++) {
        const job_stage *stage = j->stages[id];
        const loop_stage *described = &what->binding->loop[id];
        if (stage->section == SECTION_LOOP) {
            uint64_t each_ns = capped_add(described->launches ? guess_launch_ns(what, stage) : 0,
                                          described->uses & EXPR_USES_BUFFER ? GUESSED_WAIT_NS : 0);
            total_ns = capped_add(total_ns, capped_mul(guess_runs(stage, steps), each_ns));
        }
    }
    return total_ns;
}

uint64_t tuning_guess_ns(const engine_job *what) {
    return guess_ns(what, tuning_expected_steps(what->job));
}

uint64_t tuning_shared_guess_ns(const tuning *t, const engine_job *what) {
    return guess_ns(what, max_u64(tuning_expected_steps(what->job), t->shared_steps));
}
