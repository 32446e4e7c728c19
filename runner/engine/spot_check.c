#include "engine/spot_check.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/units.h"
#include "engine/replay.h"
#include "store/form_difference.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* The time between two checks is at least this many times the cost of one. */
#define COST_FACTOR 100
#define LEAST_INTERVAL_NS (10 * SECOND_NS)
/* The compared steps take about this share of the time to the next check or the job's end. */
#define COMPARED_SHARE 400
#define LEAST_COMPARED_STEPS 5
#define MOST_COMPARED_STEPS 255
/* Guesses, so that the steps of checks depend on no clock but the tuning's. */
#define LAUNCH_PS UINT64_C(5000000)
#define CHECKPOINT_SYNCS_NS (50 * MILLISECOND_NS)
#define CHECKPOINT_NS_PER_BYTE 2 /* to write it and read it back */

struct spot_check {
    engine *engine;
    replay *replay;
    fusion *fusion;     /* the engine's own, which it lacks while it launches plainly */
    wrapped **wrappers; /* likewise, by stage id */
    uint64_t next_step;
    uint64_t interval_steps;
    uint64_t compared_steps;
    uint64_t load_ns;
    uint64_t last_ns;      /* when the last check ended; 0 before the first */
    bool is_before_frames; /* of step 0: the first contents will be loaded again */
};

static uint64_t checkpoint_guess_ns(const job *j) {
    return capped_add(CHECKPOINT_SYNCS_NS,
                      capped_mul(checkpoint_state_bytes(j), CHECKPOINT_NS_PER_BYTE));
}

/* A check begins at a checkpoint, so checks come no more often than the job asks for those, and on
 * their steps where it names any. */
static void plan_checks(spot_check *c) {
    const job *j = c->engine->job;
    uint64_t step_ps = max_u64(1, c->engine->what->forms->step_ps);
    uint64_t cost_ns =
        capped_add(checkpoint_guess_ns(j), capped_mul(step_ps, 4 * LEAST_COMPARED_STEPS) / 1000);
    uint64_t least_ns = max_u64(LEAST_INTERVAL_NS,
                                j->checkpoint == CHECKPOINT_BY_TIME ? j->checkpoint_interval : 0);
    uint64_t interval_ps = capped_mul(max_u64(least_ns, capped_mul(cost_ns, COST_FACTOR)), 1000);
    c->interval_steps = j->checkpoint == CHECKPOINT_BY_STEPS ? j->checkpoint_interval : 1;
    while (c->interval_steps < interval_ps / step_ps) {
        c->interval_steps = capped_mul(c->interval_steps, 2);
    }
    uint64_t span_ps =
        capped_mul(min_u64(c->interval_steps, job_own_steps(j)), step_ps) / COMPARED_SHARE;
    uint64_t plain_step_ps = step_ps + LAUNCH_PS * j->sections[SECTION_LOOP].count;
    uint64_t least_steps = max_u64(LEAST_COMPARED_STEPS, c->engine->what->forms->forms[0].carried);
    c->compared_steps = clamp_u64(span_ps / plain_step_ps, least_steps, MOST_COMPARED_STEPS) | 1;
}

static void use_forms(const spot_check *c, bool used) {
    engine *e = c->engine;
    e->fusion = used ? c->fusion : NULL;
    for (uint32_t id = 0; id < e->job->stage_count; id++) {
        e->launchers[id].choice = used ? e->what->forms : NULL;
        e->launchers[id].wrapped = used ? c->wrappers[id] : NULL;
        e->launchers[id].primed = false;
    }
    pace_skip_time(&e->pace, clock_now_ns());
}

static void go_on_plainly(spot_check *c) {
    use_forms(c, false);
    c->next_step = UINT64_MAX;
}

spot_check *spot_check_open(engine *e, uint64_t load_ns) {
    if (e->what->forms == NULL || e->store == NULL) {
        return NULL;
    }
    spot_check *c = ARENA_NEW(&e->arena, spot_check);
    *c = (spot_check){.engine = e,
                      .replay = replay_open(e),
                      .fusion = e->fusion,
                      .wrappers = ARENA_ARRAY(&e->arena, wrapped *, e->job->stage_count),
                      .next_step = e->step,
                      .load_ns = load_ns};
    for (uint32_t id = 0; id < e->job->stage_count; id++) {
        c->wrappers[id] = e->launchers[id].wrapped;
    }
    uint64_t step = 0;
    if (form_difference_read(results_folder(e->store), &step)) {
        go_on_plainly(c);
        return NULL;
    }
    plan_checks(c);
    return c;
}

uint64_t spot_check_next_step(const spot_check *c) {
    return c != NULL ? c->next_step : UINT64_MAX;
}

bool spot_check_holds_frames(const spot_check *c) {
    return c != NULL && c->is_before_frames;
}

/* The first state is made again if that is quicker than a checkpoint of it, or there can be none.
 * The frames of step 0 then wait for the second `setup`, whose result the job goes on from. */
bool spot_check_set_up(engine *e, spot_check *c, error *err) {
    if (c == NULL || e->order->steps == e->step) {
        return steps_set_up(e, err);
    }
    uint64_t start_ns = clock_now_ns();
    if (!steps_run_setup(e, err) || !batch_drain(&e->batch, err)) {
        return false;
    }
    uint64_t again_ns = c->load_ns + (clock_now_ns() - start_ns);
    bool is_off = e->job->checkpoint == CHECKPOINT_OFF;
    uint64_t limit_ns = e->what->forms_cost_limit_ns;
    if (is_off && limit_ns != 0 && again_ns > limit_ns) {
        log_detail(e->what->log, "plain launches run: with no checkpoint, a check would repeat "
                                 "loading and `setup`, which take longer than the form saves");
        go_on_plainly(c);
    } else if (!e->ended && !e->link->stop) {
        c->is_before_frames = is_off || again_ns < checkpoint_guess_ns(e->job);
    }
    return c->is_before_frames || frames_take_due(e, err);
}

/* The two passes ----------------------------------------------------------------------------- */

/* What the job would store, show or print. */
typedef struct {
    results *store;
    profile *profile;
    int printed;
} outlets;

/* Kernels that no form touches may call `printf`. */
static outlets shut_outlets(engine *e) {
    outlets shut = {e->store, e->profile, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)};
    int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    fflush(stdout);
    if (shut.printed >= 0) {
        dup2(nothing, STDOUT_FILENO);
    }
    close(nothing);
    e->store = e->ring->store = NULL;
    e->profile = NULL;
    return shut;
}

static void open_outlets(engine *e, outlets shut) {
    fflush(stdout);
    dup2(shut.printed, STDOUT_FILENO);
    close(shut.printed);
    e->store = e->ring->store = shut.store;
    e->profile = shut.profile;
}

static bool advance(engine *e, uint64_t until, error *err) {
    bool ok = frames_take_due(e, err);
    while (ok && e->step < until && !e->ended && !e->link->stop) {
        ok = steps_advance(e, until, err);
    }
    return ok;
}

/* Whether the job has really failed is for plain launches to say. */
static bool try_forms(spot_check *c, uint64_t until, digest *out, error *err) {
    engine *e = c->engine;
    if (!replay_digest_begin(c->replay, err)) {
        return false;
    }
    outlets shut = shut_outlets(e);
    bool ok = (advance(e, until, err) || err->kind == ERROR_JOB)
              && (e->link->stop || replay_digest_end(c->replay, out, err));
    if (ok) {
        open_outlets(e, shut);
    }
    e->store = shut.store; /* to be closed; frames that the ring still holds must not reach it */
    return ok;
}

static bool go_back(spot_check *c, error *err) {
    engine *e = c->engine;
    if (!c->is_before_frames) {
        return replay_newest_checkpoint(e, err);
    }
    c->is_before_frames = false;
    outlets shut = shut_outlets(e);
    bool ok = replay_first_contents(e, err)
              && (e->link->stop || (steps_run_setup(e, err) && batch_drain(&e->batch, err)));
    open_outlets(e, shut);
    return ok;
}

/* Outcomes ----------------------------------------------------------------------------------- */

static const char *name_of_form(const engine *e) {
    return form_name(e->what->forms->forms[0].kind);
}

static bool note_difference(spot_check *c, uint64_t from, error *err) {
    engine *e = c->engine;
    char unproven[200] = "No result came from the form";
    if (from > e->job->start.step) {
        snprintf(unproven, sizeof unproven,
                 "Steps 1 to %s are unproven, wherever a form ran them; to be sure of them, run "
                 "again with --restart --no-tune",
                 format_count(from).text);
    }
    go_on_plainly(c);
    batch_pause_watch(&e->batch);
    bool ok = form_difference_write(results_folder(e->store), from, err);
    batch_resume_watch(&e->batch);
    log_warning(e->what->log,
                "form %s differs from plain launches in steps %s to %s; plain launches "
                "run from here on. %s. Look for a race, or a false `independent` or `halo`",
                name_of_form(e), format_count(from + 1).text, format_count(e->step).text, unproven);
    return ok;
}

static void note_agreement(spot_check *c, uint64_t from, uint64_t start_ns) {
    engine *e = c->engine;
    uint64_t now_ns = clock_now_ns();
    log_detail(e->what->log, "form %s agreed with plain launches in steps %s to %s; that took %s",
               name_of_form(e), format_count(from + 1).text, format_count(e->step).text,
               format_duration(now_ns - start_ns).text);
    bool was_dear = c->last_ns != 0 && COST_FACTOR * (now_ns - start_ns) > now_ns - c->last_ns;
    c->interval_steps = capped_mul(c->interval_steps, was_dear ? 2 : 1);
    c->last_ns = now_ns;
    c->next_step =
        e->job->checkpoint == CHECKPOINT_OFF ? UINT64_MAX : round_up(e->step, c->interval_steps);
    use_forms(c, true);
}

bool spot_check_run(spot_check *c, uint64_t limit_step, bool *has_state, error *err) {
    engine *e = c->engine;
    uint64_t from = e->step, start_ns = clock_now_ns();
    uint64_t until = min_u64(from + c->compared_steps, limit_step);
    digest formed = {0}, plain = {0};
    *has_state = false;
    if (!(c->is_before_frames || checkpoint_save(e, err)) || !try_forms(c, until, &formed, err)) {
        return false;
    }
    if (e->link->stop) {
        e->ring->store = NULL;
        return batch_drain(&e->batch, err);
    }
    use_forms(c, false);
    if (!go_back(c, err)) {
        return false;
    }
    if (e->link->stop) {
        return batch_drain(&e->batch, err);
    }
    *has_state = true;
    pace_skip_time(&e->pace, clock_now_ns());
    if (!replay_digest_begin(c->replay, err) || !advance(e, until, err)) {
        return false;
    }
    if (e->step < until && !e->ended) {
        return true; /* a stop; the resume checks again */
    }
    if (!replay_digest_end(c->replay, &plain, err)) {
        return false;
    }
    if (!digest_equal(formed, plain)) {
        return note_difference(c, from, err);
    }
    note_agreement(c, from, start_ns);
    return true;
}
