/* How much time trials may take, and what has come of them. Calls no OpenCL. */
#include "tuner/tuning.h"

#include "base/checked.h"
#include "base/clock.h"
#include "fusion/candidates.h"

#define TUNING_SHARE 20
#define PROMISING_SHARE 4
/* The steps that the first trial and its references take, and the time they may always have. */
#define FIRST_TRIAL_STEPS 32
#define FIRST_TRIAL_NS (500 * MILLISECOND_NS)
#define MANY_POINTS 50
#define WINDOW_SHARE 10
/* A compiler takes about this long to start and to build one form. */
#define LEAST_WINDOW_NS (2 * SECOND_NS)
/* What a worker spends on loading one more program. */
#define PROGRAM_LOAD_NS (40 * MILLISECOND_NS)

static uint64_t total_ns(uint64_t step_ps, uint64_t steps) {
    return capped_mul(step_ps, steps) / 1000;
}

static const form_choice *best_choice(const tuning *t) {
    if (t->fused.count > 0 && (t->staged.count == 0 || t->fused.step_ps <= t->staged.step_ps)) {
        return &t->fused;
    }
    return t->staged.count > 0 ? &t->staged : NULL;
}

/* A step with a `repeat` or a `halo` is long, and a form may save most of it. */
static uint64_t first_trial_share(const job *j) {
    const stage_list *loop = &j->sections[SECTION_LOOP];
    for (uint32_t i = 0; i < loop->count; i++) {
        const job_stage *stage = &loop->stages[i];
        if (stage->kind == STAGE_REPEAT
            || (stage->kind == STAGE_KERNEL && stage->kernel.has_halo)) {
            return PROMISING_SHARE;
        }
    }
    return TUNING_SHARE;
}

/* Points so short are bound by their launches, so one trial saves nearly all their time. */
static uint64_t least_ns_to_tune(const tuning *t, const job *j) {
    bool has_many_peers = t->shared_steps / MANY_POINTS >= max_u64(1, job_own_steps(j));
    return has_many_peers ? TUNING_LEAST_JOB_NS / 2 : TUNING_LEAST_JOB_NS;
}

bool tuning_may_try(const tuning *t, const job *j) {
    uint64_t steps = max_u64(tuning_expected_steps(j), t->shared_steps);
    uint64_t plain_ns = total_ns(t->plain_step_ps, steps);
    if (t->halt != HALT_NONE || t->forced != FORM_PLAIN) {
        return t->halt == HALT_NONE;
    }
    if (t->trial_count == 0) {
        return plain_ns >= least_ns_to_tune(t, j)
               && total_ns(t->plain_step_ps, FIRST_TRIAL_STEPS)
                      <= max_u64(plain_ns / first_trial_share(j), FIRST_TRIAL_NS);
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
    form_survey survey = form_survey_of(forms_subject(what), &a);
    form_offers candidates = form_candidates(&survey);
    bool found = false;
    for (uint32_t i = 0; i < candidates.count; i++) {
        found |= forced == FORM_PLAIN || candidates.items[i].shape.kind == forced;
    }
    arena_free(&a);
    return found;
}

digest tuning_key(const engine_job *what, form_kind forced) {
    return digest_add_u64(form_key(forms_subject(what)), forced);
}

bool tuning_is_due(const tuning *t, const engine_job *what) {
    if (t->plain_step_ps != 0) {
        return tuning_may_try(t, what->job);
    }
    bool is_long = t->forced != FORM_PLAIN
                   || (job_own_steps(what->job) >= FIRST_TRIAL_STEPS
                       && tuning_shared_guess_ns(t, what) >= least_ns_to_tune(t, what->job));
    return t->halt == HALT_NONE && job_own_steps(what->job) > 0 && is_long
           && has_candidates(what, t->forced);
}

void tuning_note_interruption(tuning *t) {
    t->spent_ns += t->busy_since_ns != 0 ? clock_now_ns() - t->busy_since_ns : 0;
    t->busy_since_ns = 0;
    t->activity = DOING_PLAIN;
}

void tuning_note_verdict(tuning *t, form_kind kind, trial_verdict verdict) {
    t->verdicts[kind] = verdict > t->verdicts[kind] ? verdict : t->verdicts[kind];
    t->verdicts_met |= 1U << verdict;
}

void tuning_note_loss(tuning *t, bool hung) {
    if (t->activity == DOING_CANDIDATE) {
        tuning_note_verdict(t, t->trying, TRIAL_LOST);
        t->trial_count++;
        t->next_candidate++;
    } else if (t->activity == DOING_SETUP && hung) {
        t->setup = SETUP_SKIPPED;
    } else if (t->setup == SETUP_SKIPPED) {
        t->setup = SETUP_NEEDED;
        t->plain_step_ps = 0;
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
    uint64_t saved_ns =
        total_ns(capped_sub(t->plain_step_ps, best->step_ps), max_u64(steps, t->shared_steps));
    return t->forced != FORM_PLAIN || saved_ns > best->count * PROGRAM_LOAD_NS ? best : NULL;
}
