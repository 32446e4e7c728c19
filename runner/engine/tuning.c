/* The tuner's arithmetic and its cache key. Calls no OpenCL. */
#include "engine/tuning.h"

#include "base/checked.h"
#include "base/clock.h"
#include "program/range.h"

#define GUESSED_COMMAND_NS 5000
#define GUESSED_ITEM_NS 2
#define GUESSED_BYTES_PER_NS 8
#define GUESSED_LOOP_TURNS 20

#define TUNING_SHARE 20
/* `steps` is only a bound for a job with a `stop`, and people leave it generous. */
#define STOPPING_SHARE 10
/* The steps that the first trial and its references take, and the time they may always have. */
#define FIRST_TRIAL_STEPS 32
#define FIRST_TRIAL_NS (500 * MILLISECOND_NS)
#define WINDOW_SHARE 10
/* A compiler takes about this long to start and to build one form. */
#define LEAST_WINDOW_NS (2 * SECOND_NS)
/* What a worker spends on loading one more program. */
#define PROGRAM_LOAD_NS (40 * MILLISECOND_NS)

/* Guessing ----------------------------------------------------------------------------------- */

static uint64_t expected_steps(const job *j) {
    return job_may_stop_early(j) ? j->steps / STOPPING_SHARE : j->steps;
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
    form_subject subject = forms_subject(what);
    launch_range range;
    if (!form_range(&subject, stage, &range)) {
        return GUESSED_COMMAND_NS;
    }
    uint64_t turns = what->binding->kernels[stage->id].has_loop ? GUESSED_LOOP_TURNS : 1;
    uint64_t items = range_item_count(&range), bytes = 0;
    index_list buffers = what->binding->mentions[stage->id];
    for (uint32_t i = 0; i < buffers.count; i++) {
        bytes = capped_add(bytes, what->job->buffers[buffers.items[i]].bytes);
    }
    return capped_add(GUESSED_COMMAND_NS + bytes / GUESSED_BYTES_PER_NS,
                      capped_mul(items, GUESSED_ITEM_NS * turns));
}

uint64_t tuning_guess_ns(const engine_job *what) {
    const job *j = what->job;
    uint64_t total_ns = 0, steps = expected_steps(j);
    for (uint32_t id = 0; id < j->stage_count; id++) {
        const job_stage *stage = j->stages[id];
        if (stage->section == SECTION_LOOP && stage->kind == STAGE_KERNEL) {
            total_ns = capped_add(
                total_ns, capped_mul(guess_runs(stage, steps), guess_launch_ns(what, stage)));
        }
    }
    return total_ns;
}

/* The key ------------------------------------------------------------------------------------ */

#define ADD_WORDS(key, ...)                                                                        \
    digest_add((key), (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static digest add_kernel(digest key, const form_subject *subject, const job_stage *stage) {
    const bound_kernel *kernel = &subject->binding->kernels[stage->id];
    launch_range r = {0};
    if (form_range(subject, stage, &r)) {
        key = ADD_WORDS(key, r.rank, r.global[0], r.global[1], r.global[2], r.local[0], r.local[1],
                        r.local[2], r.offset[0], r.offset[1], r.offset[2]);
    }
    key = digest_add_string(key, stage->kernel.name);
    key = ADD_WORDS(key, stage->kernel.independent, stage->kernel.local[0] != NULL);
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        int64_t value = 0;
        bool baked = wrapper_bakes(argument, &value);
        key = ADD_WORDS(key, argument->buffer, argument->uses, form_passes_step(argument), baked,
                        baked ? (uint64_t)value : 0);
    }
    return key;
}

static digest add_stage(digest key, const form_subject *subject, const job_stage *stage) {
    key = ADD_WORDS(key, stage->id, stage->kind, stage->every, stage->when != NULL,
                    stage->parent != NULL);
    switch (stage->kind) {
    case STAGE_KERNEL: return add_kernel(key, subject, stage);
    case STAGE_SWAP:
        return digest_add(key, stage->swap.items, stage->swap.count * sizeof(uint32_t));
    case STAGE_COPY: return ADD_WORDS(key, stage->copy.from, stage->copy.to);
    default: return key;
    }
}

digest tuning_key(const engine_job *what, form_kind forced) {
    const job *j = what->job;
    form_subject subject = forms_subject(what);
    digest key = digest_add_u64(what->source->build_key, forced);
    for (uint32_t id = 0; id < j->stage_count; id++) {
        key =
            j->stages[id]->section == SECTION_LOOP ? add_stage(key, &subject, j->stages[id]) : key;
    }
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        const job_buffer *buffer = &j->buffers[i];
        key = ADD_WORDS(key, buffer->bytes, buffer->type.scalar, buffer->start == START_SCRATCH);
    }
    for (uint32_t i = 0; i < j->output_count; i++) {
        const job_output *output = &j->outputs[i];
        if (output->spec.framed) {
            key = ADD_WORDS(key, i, output->buffer, output->spec.every, output->spec.frame_bytes,
                            output->when != NULL, output->at_count > 0, form_gathers(j, i),
                            (uint64_t)output->how.kept.offset);
        }
    }
    return key;
}

/* The allowance ------------------------------------------------------------------------------ */

static uint64_t total_ns(uint64_t step_ps, uint64_t steps) {
    return capped_mul(step_ps, steps) / 1000;
}

static const form_choice *best_choice(const tuning *t) {
    if (t->fused.count > 0 && (t->staged.count == 0 || t->fused.step_ps <= t->staged.step_ps)) {
        return &t->fused;
    }
    return t->staged.count > 0 ? &t->staged : NULL;
}

bool tuning_may_try(const tuning *t, const job *j) {
    uint64_t steps = expected_steps(j);
    uint64_t plain_ns = total_ns(t->plain_step_ps, steps);
    if (t->halt != HALT_NONE || t->forced != FORM_PLAIN) {
        return t->halt == HALT_NONE;
    }
    if (t->trial_count == 0) {
        return plain_ns >= TUNING_LEAST_JOB_NS
               && total_ns(t->plain_step_ps, FIRST_TRIAL_STEPS)
                      <= max_u64(plain_ns / TUNING_SHARE, FIRST_TRIAL_NS);
    }
    const form_choice *best = best_choice(t);
    uint64_t best_ns = best != NULL ? total_ns(best->step_ps, steps) : plain_ns;
    uint64_t allowance_ns = plain_ns / TUNING_SHARE + capped_sub(plain_ns, best_ns) / 2;
    /* Another form will hardly save more than a third of the time that is left. */
    return t->spent_ns + t->next_cost_ns <= allowance_ns && t->next_cost_ns <= best_ns / 3;
}

uint64_t tuning_window_ns(const tuning *t, uint64_t run_left_ns) {
    uint64_t window_ns = run_left_ns / WINDOW_SHARE;
    /* Otherwise every run of one length would spend its window on the same trial. */
    uint64_t least_ns = max_u64(LEAST_WINDOW_NS, 2 * t->overrun_window_ns);
    return window_ns >= least_ns ? window_ns : 0;
}

static bool has_candidates(const engine_job *what, form_kind forced) {
    arena a = {0};
    form_subject subject = forms_subject(what);
    form_shape candidates[FORM_MOST_CANDIDATES];
    const source_scan *scan = scan_source(what->source->text, what->source->options, &a);
    uint32_t count = form_candidates(&subject, scan, &a, candidates);
    arena_free(&a);
    while (count > 0 && forced != FORM_PLAIN && candidates[count - 1].kind != forced) {
        count--;
    }
    return count > 0;
}

bool tuning_is_due(const tuning *t, const engine_job *what) {
    if (t->plain_step_ps != 0) {
        return tuning_may_try(t, what->job);
    }
    bool is_long =
        t->forced != FORM_PLAIN
        || (what->job->steps >= FIRST_TRIAL_STEPS && tuning_guess_ns(what) >= TUNING_LEAST_JOB_NS);
    return t->halt == HALT_NONE && what->job->steps > 0 && is_long
           && has_candidates(what, t->forced);
}

void tuning_note_interruption(tuning *t) {
    t->spent_ns += t->busy_since_ns != 0 ? clock_now_ns() - t->busy_since_ns : 0;
    t->busy_since_ns = 0;
    t->activity = DOING_PLAIN;
}

void tuning_note_verdict(tuning *t, form_kind kind, trial_verdict verdict) {
    t->verdicts[kind] = verdict > t->verdicts[kind] ? verdict : t->verdicts[kind];
}

void tuning_note_loss(tuning *t, bool hung) {
    if (t->activity == DOING_CANDIDATE) {
        tuning_note_verdict(t, t->trying, TRIAL_LOST);
        t->trial_count++;
        t->next_candidate++;
    } else {
        t->halt = t->activity == DOING_DISTURBED ? HALT_UNCHECKABLE
                  : hung                         ? HALT_SLOW_START
                                                 : HALT_FAILS;
    }
    tuning_note_interruption(t);
}

const form_choice *tuning_choice(const tuning *t, uint64_t steps) {
    const form_choice *best = best_choice(t);
    if (best == NULL || t->halt == HALT_UNFIT) {
        return NULL;
    }
    uint64_t saved_ns = total_ns(capped_sub(t->plain_step_ps, best->step_ps), steps);
    return t->forced != FORM_PLAIN || saved_ns > best->count * PROGRAM_LOAD_NS ? best : NULL;
}
