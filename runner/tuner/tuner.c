/* Tries the candidates, one after another, against plain launches. */
#include "tuner/tuning.h"

#include "base/checked.h"
#include "base/clock.h"
#include "fusion/candidates.h"
#include "tuner/trial.h"

#include <signal.h>

/* A compared run takes this share of the job's time with plain launches, or of the time that
 * trials have if that is less, within these bounds. */
#define COMPARED_SHARE 400
#define COMPARED_SHARE_OF_WINDOW 40
#define SHORTEST_COMPARED_NS (10 * MILLISECOND_NS)
#define LONGEST_COMPARED_NS SECOND_NS
#define LEAST_COMPARED_STEPS (FORM_MOST_CARRIED + 1)

#define START_DEADLINE_NS (10 * SECOND_NS)
/* Each trial runs `setup` twice, so it may take only this long, or this share of the job. */
#define QUICK_SETUP_NS SECOND_NS
#define QUICK_SETUP_SHARE 200
#define COMPILE_DEADLINE_NS (60 * SECOND_NS)
/* PoCL loads its library of built-ins at the first build that its cache lacks. That takes about
 * this long, and no other build takes a quarter of it. */
#define COMPILER_START_NS (1500 * MILLISECOND_NS)
#define RUN_DEADLINE_NS (10 * SECOND_NS)
#define RUN_DEADLINE_FACTOR 20

/* A form must take at most this share of the time so far, so that noise does not choose it. */
#define PERCENT_TO_BEAT_PLAIN 90
#define PERCENT_TO_BEAT_FORM 95
#define LEAST_CARRIED_GAIN 2

#define LAUNCH_PS UINT64_C(3000000)
#define MOST_STEPS_PER_WORK 32

typedef struct {
    tuning *tuning;
    engine engine;
    trial *trial;
    timer_t deadline;
    uint64_t until_ns;
    uint64_t compared_steps;
    digest from_real, from_disturbed;
    uint64_t references_ns;
    uint64_t launches_ps; /* what the launches of a step cost */
    uint64_t commands_ps; /* and all its commands, those of every turn of a `repeat` too */
    uint64_t build_ns;    /* of the last candidate */
    bool has_compiler;    /* it has started in this process */
    bool has_loop;        /* a kernel of the loop has one */
} tuner;

static void allow(const tuner *u, uint64_t duration_ns) {
    struct itimerspec once = {.it_value = {(time_t)min_u64(duration_ns / SECOND_NS, INT32_MAX),
                                           (long)(duration_ns % SECOND_NS)}};
    timer_settime(u->deadline, 0, &once, NULL);
}

static void allow_run(const tuner *u) {
    allow(u, RUN_DEADLINE_NS + RUN_DEADLINE_FACTOR * u->references_ns);
}

/* Books the time since the last call, and returns it. */
static uint64_t book_time(tuning *t) {
    uint64_t now_ns = clock_now_ns();
    uint64_t took_ns = t->busy_since_ns != 0 ? now_ns - t->busy_since_ns : 0;
    t->spent_ns += took_ns;
    t->busy_since_ns = now_ns;
    return took_ns;
}

static uint64_t window_left_ns(const tuner *u) {
    return capped_sub(u->until_ns, clock_now_ns());
}

static bool run_real(tuner *u, digest *out, error *err) {
    return trial_rewind(u->trial, err) && trial_digest(u->trial, u->compared_steps, out, err);
}

static bool run_disturbed(tuner *u, digest *out, error *err) {
    return trial_rewind(u->trial, err) && trial_disturb(u->trial, u->compared_steps, err)
           && trial_digest(u->trial, u->compared_steps, out, err);
}

/* Plain launches ----------------------------------------------------------------------------- */

static bool time_plain(tuner *u, error *err) {
    tuning *t = u->tuning;
    const engine *e = &u->engine;
    uint64_t step_ps = 0, step = e->step, commands = device_command_count(e->device);
    if (!trial_time(u->trial, &step_ps, err)) {
        return false;
    }
    if (e->step > step) {
        u->commands_ps =
            (device_command_count(e->device) - commands) * LAUNCH_PS / (e->step - step);
    }
    if (step_ps != UINT64_MAX && (t->plain_step_ps == 0 || step_ps < t->plain_step_ps)) {
        t->plain_step_ps = step_ps;
    }
    return true;
}

static bool probe(tuner *u, const engine_job *what, const engine_order *order, error *err) {
    tuning *t = u->tuning;
    uint64_t patience_ns = t->forced != FORM_PLAIN ? COMPILE_DEADLINE_NS : START_DEADLINE_NS;
    allow(u, COMPILE_DEADLINE_NS);
    if (!engine_build(&u->engine, what, order, err)) {
        return false;
    }
    uint64_t guess_ns = tuning_guess_ns(what), stall_ns = what->job->stall_timeout_ns;
    patience_ns = min_u64(stall_ns, max_u64(patience_ns, guess_ns / RUN_DEADLINE_FACTOR));
    allow(u, patience_ns);
    if (!trial_open(&u->engine, &u->trial, err)) {
        return false;
    }
    if (t->setup == SETUP_NEEDED) {
        allow(u, stall_ns);
    } else if (what->job->sections[SECTION_SETUP].count > 0) {
        t->activity = DOING_SETUP;
        allow(u, t->forced != FORM_PLAIN ? patience_ns
                                         : max_u64(QUICK_SETUP_NS, guess_ns / QUICK_SETUP_SHARE));
    }
    if (!trial_rewind(u->trial, err)) {
        return false;
    }
    t->activity = DOING_PLAIN;
    allow(u, patience_ns);
    if (!time_plain(u, err)) {
        return false;
    }
    if (t->plain_step_ps == 0 || (trial_has_ended(u->trial) && t->forced == FORM_PLAIN)) {
        if (t->setup == SETUP_SKIPPED) {
            return fail(err, ERROR_INPUT, "trials need the job's `setup`, slow as it is");
        }
        t->halt = HALT_ENDS_EARLY;
    }
    u->references_ns = book_time(t);
    return true;
}

static bool take_references(tuner *u, error *err) {
    tuning *t = u->tuning;
    uint64_t job_ns = capped_mul(t->plain_step_ps, job_own_steps(u->engine.job)) / 1000;
    uint64_t span_ns =
        clamp_u64(min_u64(job_ns / COMPARED_SHARE, window_left_ns(u) / COMPARED_SHARE_OF_WINDOW),
                  SHORTEST_COMPARED_NS, LONGEST_COMPARED_NS);
    u->compared_steps = max_u64(span_ns * 1000 / t->plain_step_ps, LEAST_COMPARED_STEPS) | 1;
    u->references_ns += span_ns;
    allow_run(u);
    if (!run_real(u, &u->from_real, err) || !time_plain(u, err)) {
        return false;
    }
    t->activity = DOING_DISTURBED;
    bool ok = run_disturbed(u, &u->from_disturbed, err);
    u->references_ns = book_time(t);
    return ok;
}

/* Candidates --------------------------------------------------------------------------------- */

static uint32_t position_in(const form_choice *choice, const form_shape *candidate) {
    uint32_t at = 0;
    while (at < choice->count && choice->forms[at].stage != candidate->stage) {
        at++;
    }
    return at;
}

static form_choice *rival_of(tuning *t, const form_shape *candidate) {
    return form_fuses(candidate->kind) ? &t->fused : &t->staged;
}

static uint64_t saved_ps(const tuner *u, const form_shape *fusing) {
    return fusing->is_steered ? u->commands_ps : u->launches_ps;
}

static bool is_worth_trying(const tuner *u, const form_shape *candidate) {
    tuning *t = u->tuning;
    const form_choice *rival = rival_of(t, candidate);
    if (t->verdicts[candidate->kind] == TRIAL_DEPENDENT) {
        return false;
    }
    if (t->forced != FORM_PLAIN) {
        return candidate->kind == t->forced && position_in(rival, candidate) == rival->count;
    }
    if (form_of(candidate->kind)->is_one_group
        && t->plain_step_ps > TUNING_GROUP_MOST_LAUNCHES * saved_ps(u, candidate)) {
        tuning_note_verdict(t, candidate->kind, TRIAL_POINTLESS);
        return false;
    }
    if (t->fused.count == 0 || candidate->kind == t->fused.forms[0].kind) {
        return true;
    }
    /* Nothing that launches every step can beat these. */
    const form_shape *best = &t->fused.forms[0];
    return (form_of(best->kind)->is_one_group || best->is_steered)
           && t->fused.step_ps > saved_ps(u, best);
}

/* A false promise shows only once work-items may be whole steps apart. */
static bool explain_difference(tuner *u, const form_shape *candidate, trial_verdict *verdict,
                               error *err) {
    digest real = {0}, disturbed = {0};
    *verdict = TRIAL_DIFFERS;
    if (!form_of(candidate->kind)->false_promise) {
        return true;
    }
    trial_single_steps(u->trial, true);
    bool ok = run_real(u, &real, err) && run_disturbed(u, &disturbed, err);
    trial_single_steps(u->trial, false);
    if (digest_equal(real, u->from_real) && digest_equal(disturbed, u->from_disturbed)) {
        *verdict = TRIAL_DEPENDENT;
    }
    return ok;
}

static bool judge(tuner *u, const form_shape *candidate, form_choice *choice,
                  trial_verdict *verdict, error *err) {
    engine *e = &u->engine;
    uint64_t start_ns = clock_now_ns();
    bool is_built = forms_apply(e, choice, err);
    u->build_ns = clock_now_ns() - start_ns;
    if (!is_built) {
        log_detail(e->what->log, "the %s form does not build: %s", form_name(candidate->kind),
                   err->message);
        *verdict = TRIAL_UNBUILT;
        return err->kind == ERROR_INPUT;
    }
    if (form_of(candidate->kind)->generate) {
        if (!wrapped_warm(e->wrapped, e->device, &e->arena, err) || !batch_drain(&e->batch, err)) {
            return false;
        }
        allow_run(u);
    }
    digest real = {0}, disturbed = {0};
    if (!run_disturbed(u, &disturbed, err) || !run_real(u, &real, err)) {
        return false;
    }
    if (!digest_equal(real, u->from_real) || !digest_equal(disturbed, u->from_disturbed)) {
        return explain_difference(u, candidate, verdict, err);
    }
    bool has_steps_left =
        e->step < e->job->start.step + job_own_steps(e->job) / 2 && !trial_has_ended(u->trial);
    bool ok = (has_steps_left || trial_rewind(u->trial, err))
              && trial_time(u->trial, &choice->step_ps, err);
    /* Plain launches made a step from there. */
    *verdict = choice->step_ps != UINT64_MAX ? TRIAL_EQUAL : TRIAL_DIFFERS;
    return ok;
}

static void keep_if_faster(tuner *u, form_choice *rival, form_choice *choice) {
    const tuning *t = u->tuning;
    uint64_t to_beat_ps = rival->count > 0 ? rival->step_ps * PERCENT_TO_BEAT_FORM / 100
                                           : t->plain_step_ps * PERCENT_TO_BEAT_PLAIN / 100;
    /* A kernel with a loop may slow down without bound, so its batches stay as short in steps as
     * plain ones. */
    choice->steps_per_work =
        (uint32_t)clamp_u64(LAUNCH_PS / choice->step_ps, 1, u->has_loop ? 1 : MOST_STEPS_PER_WORK);
    if (t->forced != FORM_PLAIN || choice->step_ps <= to_beat_ps) {
        *rival = *choice;
    }
}

/* The trial that starts the compiler takes about twice as long as those after it. */
static uint64_t next_cost_ns(tuner *u, uint64_t took_ns) {
    if (u->has_compiler) {
        return took_ns;
    }
    u->has_compiler =
        u->build_ns > COMPILER_START_NS / 4 || !device_is_pocl(u->engine.what->device);
    return u->has_compiler ? took_ns / 2 : took_ns + COMPILER_START_NS;
}

static bool try_candidate(tuner *u, const form_shape *candidate, error *err) {
    tuning *t = u->tuning;
    form_choice *rival = rival_of(t, candidate), choice = *rival;
    uint32_t at = position_in(&choice, candidate);
    choice.forms[at] = *candidate;
    choice.count += at == choice.count;
    choice.steps_per_work = MOST_STEPS_PER_WORK;
    choice.step_ps = 0;
    t->activity = DOING_CANDIDATE;
    t->trying = candidate->kind;
    allow(u, COMPILE_DEADLINE_NS);
    trial_verdict verdict = TRIAL_NONE;
    if (!judge(u, candidate, &choice, &verdict, err)) {
        return false;
    }
    log_detail(u->engine.what->log,
               "tried the %s form (stage %u, width %u, edge %u, depth %u, carried %u, "
               "local %u×%u×%u): %s",
               form_name(candidate->kind), candidate->stage + 1, candidate->width, candidate->edge,
               candidate->depth, candidate->carried, candidate->local[0], candidate->local[1],
               candidate->local[2],
               verdict == TRIAL_EQUAL ? arena_printf(&u->engine.arena, "%s a step, against %s",
                                                     tuning_step_words(choice.step_ps).text,
                                                     tuning_step_words(t->plain_step_ps).text)
                                      : "declined");
    if (verdict == TRIAL_EQUAL) {
        keep_if_faster(u, rival, &choice);
    } else if (verdict == TRIAL_DEPENDENT && rival->forms[0].kind == candidate->kind) {
        *rival = (form_choice){0}; /* the earlier shape agreed by luck */
    }
    tuning_note_verdict(t, candidate->kind, verdict);
    t->trial_count++;
    t->next_cost_ns = next_cost_ns(u, book_time(t));
    return true;
}

/* A shape that carries steps is a bet that the compiler vectorises it. Where that is lost, the next
 * shape gets the trial that it would have had. */
static bool has_lost_bet(const tuner *u, const form_shape *tried) {
    const tuning *t = u->tuning;
    return tried->carried > 0
           && (t->fused.count == 0 || t->fused.step_ps > t->plain_step_ps / LEAST_CARRIED_GAIN);
}

static bool may_try_another(const tuner *u, const form_shape *tried) {
    return (tuning_may_try(u->tuning, u->engine.job) || has_lost_bet(u, tried))
           && u->tuning->next_cost_ns <= window_left_ns(u);
}

static bool try_candidates(tuner *u, error *err) {
    tuning *t = u->tuning;
    engine *e = &u->engine;
    form_survey survey = form_survey_of(forms_subject(e->what), &e->arena);
    form_offers candidates = form_candidates(&survey);
    for (uint32_t id = 0; id < e->job->stage_count; id++) {
        const loop_stage *stage = &survey.binding->loop[id];
        u->launches_ps += stage->every_step && stage->launches ? LAUNCH_PS : 0;
        u->has_loop |=
            stage->stage->section == SECTION_LOOP && survey.binding->kernels[id].has_loop;
    }
    /* The references' own time is spent, so the first trial after them is not asked about. */
    for (const form_shape *tried = NULL; t->next_candidate < candidates.count;
         t->next_candidate++) {
        const form_shape *candidate = &candidates.items[t->next_candidate].shape;
        bool wanted = is_worth_trying(u, candidate);
        if (wanted && tried && !may_try_another(u, tried)) {
            return true;
        }
        if (wanted && !try_candidate(u, candidate, err)) {
            return false;
        }
        tried = wanted ? candidate : tried;
    }
    t->halt = HALT_COMPLETE;
    return true;
}

static bool make_deadline(tuner *u, error *err) {
    struct sigevent end = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    return timer_create(CLOCK_MONOTONIC, &end, &u->deadline) == 0
           || fail_errno(err, ERROR_SYSTEM, "cannot make a timer");
}

void engine_tune_ahead(const engine_job *what, form_kind forced, device *d, arena *a) {
    tuner u = {0};
    error ignored;
    if (!tuning_is_due(&(tuning){.forced = forced}, what) || !make_deadline(&u, &ignored)) {
        return;
    }
    allow(&u, RUN_DEADLINE_NS);
    form_subject subject = forms_subject(what);
    form_survey survey = form_survey_of(subject, a);
    const form_candidate *first = form_candidates(&survey).items;
    while (forced != FORM_PLAIN && first->shape.kind != forced) {
        first++;
    }
    wrapped *list = NULL, *built = NULL;
    (void)!wrapped_open(&list, &subject, &first->shape, d, a, &built, &ignored);
    timer_delete(u.deadline);
}

bool engine_tune(const engine_job *what, const plan *layout, uint64_t until_ns, tuning *t,
                 error *err) {
    tuner u = {.tuning = t, .until_ns = until_ns};
    if (!make_deadline(&u, err)) {
        return false;
    }
    engine_order order = {.plan = layout, .steps = what->job->steps};
    job tried = *what->job;
    engine_job trying = *what;
    trying.job = &tried;
    if (t->setup == SETUP_SKIPPED) {
        tried.sections[SECTION_SETUP].count = 0;
    }
    bool is_resumed = t->plain_step_ps != 0;
    t->activity = DOING_PLAIN;
    book_time(t);
    bool ok = probe(&u, &trying, &order, err);
    if (ok && t->halt == HALT_NONE && (is_resumed || tuning_may_try(t, what->job))) {
        ok = take_references(&u, err) && try_candidates(&u, err);
    }
    if (ok) {
        book_time(t);
        t->busy_since_ns = 0;
    }
    timer_delete(u.deadline);
    engine_close(&u.engine, ok);
    return ok;
}
