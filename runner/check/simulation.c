#include "check/simulation.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/units.h"
#include "bind/range.h"
#include "check/faults.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#define SIMULATED_NS (30 * SECOND_NS)
/* For the launch that is under way when that time is up. */
#define LAST_LAUNCH_NS (30 * SECOND_NS)
#define POLL_NS (5 * MILLISECOND_NS)
/* The simulator takes some seconds over a launch of this size. */
#define MOST_LAUNCH_ITEMS (256 * 256)

typedef struct {
    const simulation_order *order;
    const child_scope *scope;
    program_source source;
    short_run run;
    oclgrind_mode mode;
    /* The job runs in a thread, so that a launch that never ends can be left behind. */
    pthread_mutex_t mutex; /* guards all below */
    oclgrind_log log;
    fault_list faults;
    device *device;
    device_memory *const *memory;
    bool *has_run; /* by stage id */
    uint64_t deadline_ns;
    const char *cut_short; /* why, or NULL */
    bool has_ended;
    bool has_succeeded;
    uint64_t steps_done;
    error failure;
} simulation;

static void say(const simulation *s, const char *words) {
    child_reply(s->scope, words, strlen(words));
}

/* Preparing ---------------------------------------------------------------------------------- */

/* A range that changes is taken to be small. */
static uint64_t largest_launch_items(const simulation *s) {
    uint64_t most = 0;
    for (uint32_t id = 0; id < s->run.what.job->stage_count; id++) {
        const loop_stage *stage = &s->run.binding.loop[id];
        most = max_u64(most, stage->has_range ? range_item_count(&stage->range) : 0);
    }
    return most;
}

static oclgrind_mode choose_mode(const simulation *s) {
    uint64_t race_bytes = capped_mul(s->run.plan.device_bytes, OCLGRIND_RACE_FACTOR);
    bool is_quick = !s->order->run.is_whole && largest_launch_items(s) > MOST_LAUNCH_ITEMS;
    return (oclgrind_mode){.is_quick = is_quick,
                           .finds_races = !is_quick && race_bytes <= s->order->run.room_bytes / 2};
}

/* Running ------------------------------------------------------------------------------------ */

static bool allocated(void *context, device *d, device_memory *const *memory, error *err) {
    simulation *s = context;
    pthread_mutex_lock(&s->mutex);
    s->deadline_ns = s->order->run.is_whole ? UINT64_MAX : clock_now_ns() + SIMULATED_NS;
    s->device = d;
    s->memory = memory;
    bool ok = faults_locate(&s->faults, d, memory, err);
    pthread_mutex_unlock(&s->mutex);
    return ok;
}

static bool take_reports(simulation *s, const job_stage *stage, uint64_t step, error *err) {
    s->has_run[stage->id] = true;
    arena scratch = {0};
    oclgrind_report *reports = NULL;
    uint32_t count = 0;
    bool ok = oclgrind_read(&s->log, &scratch, &reports, &count, err);
    for (uint32_t i = 0; ok && s->cut_short == NULL && i < count; i++) {
        if (reports[i].kind == REPORT_UNSUPPORTED) {
            ok = fail(err, ERROR_SYSTEM, "Oclgrind cannot simulate it: %s", reports[i].words);
        } else if (reports[i].kind == REPORT_TOO_MANY) {
            s->cut_short = "The faults came so often that the check ended there; mend these, and "
                           "check again.";
        } else {
            say(s, faults_add(&s->faults, &reports[i], stage, step, s->memory));
        }
    }
    arena_free(&scratch);
    return ok;
}

static bool performed(void *context, const job_stage *stage, uint64_t step, error *err) {
    simulation *s = context;
    pthread_mutex_lock(&s->mutex);
    bool ok =
        take_reports(s, stage, step, err)
        && (s->mode.is_quick
            || trace_add(s->order->values, &s->run.what, s->device, s->memory, stage, step, err));
    if (ok && s->cut_short == NULL && clock_now_ns() > s->deadline_ns) {
        s->cut_short = arena_printf(
            s->scope->arena,
            "The check ended after %s, at step %s, in %s.\n  A smaller size gets further.",
            format_duration(SIMULATED_NS).text, format_count(step).text, stage->label);
    }
    ok = ok && (s->cut_short == NULL || fail(err, ERROR_JOB, "%s", s->cut_short));
    pthread_mutex_unlock(&s->mutex);
    return ok;
}

static void *run_job(void *context) {
    simulation *s = context;
    const engine_observer observer = {.allocated = allocated, .performed = performed, .context = s};
    s->run.order.observer = &observer;
    engine_report report;
    error err = {0};
    bool ran = engine_run(&s->run.what, &s->run.order, &report, &err);
    pthread_mutex_lock(&s->mutex);
    s->has_ended = true;
    s->has_succeeded = ran;
    s->steps_done = capped_sub(report.step, s->run.what.first_state.step);
    s->failure = err;
    pthread_mutex_unlock(&s->mutex);
    return NULL;
}

/* Returns with the mutex held for good. Gives the stage that has outlasted its time, or NULL once
 * the job has ended. */
static const job_stage *await_job(simulation *s) {
    for (;;) {
        pthread_mutex_lock(&s->mutex);
        uint32_t stage = s->run.what.link->stage;
        if (s->has_ended) {
            return NULL;
        }
        if (stage != 0 && clock_now_ns() > capped_add(s->deadline_ns, LAST_LAUNCH_NS)) {
            return s->run.what.job->stages[stage - 1];
        }
        pthread_mutex_unlock(&s->mutex);
        clock_sleep_ns(POLL_NS);
    }
}

static bool abandon(simulation *s, const job_stage *stage, error *err) {
    uint64_t step = s->run.what.link->step;
    bool ok = take_reports(s, stage, step, err);
    s->cut_short = arena_printf(s->scope->arena,
                                "At step %s, %s was still running after %s.\n  Look for a loop "
                                "that never ends. If it is only slow, check a smaller size.",
                                format_count(step).text, stage->label,
                                format_duration(SIMULATED_NS + LAST_LAUNCH_NS).text);
    return ok;
}

static bool run_steps(simulation *s, error *err) {
    pthread_t thread;
    errno = pthread_create(&thread, NULL, run_job, s);
    if (errno != 0) {
        return fail_errno(err, ERROR_SYSTEM, "cannot start the thread that runs the job");
    }
    pthread_detach(thread);
    const job_stage *overdue = await_job(s);
    if (overdue != NULL) {
        return abandon(s, overdue, err);
    }
    *err = s->failure;
    /* Where most work-items do not run, a `require` says nothing about the job. */
    if (!s->has_succeeded && s->cut_short == NULL && s->mode.is_quick && err->kind == ERROR_JOB) {
        s->cut_short = arena_printf(s->scope->arena, "The check ended %s.", err->message);
    }
    return s->has_succeeded || s->cut_short != NULL;
}

/* The verdict -------------------------------------------------------------------------------- */

/* Says what was not looked at, so that "no faults" promises no more than it can. */
static void conclude(const simulation *s) {
    const job *j = s->run.what.job;
    text words = {.arena = s->scope->arena};
    uint32_t count = s->faults.seen.count;
    text_printf(&words, "%s: %s fault%s ", j->name, count > 0 ? format_count(count).text : "no",
                plural(count));
    if (s->cut_short != NULL) {
        text_printf(&words, "so far\n  %s\n", s->cut_short);
    } else {
        text_printf(&words, "in %s step%s\n", format_count(s->steps_done).text,
                    plural(s->steps_done));
    }
    if (s->mode.is_quick) {
        text_add(&words,
                 "  The job is large, so only the first and last work-group of each launch "
                 "ran,\n  and races were not looked for. Check a smaller size too, with --set.\n");
    } else if (!s->mode.finds_races) {
        text_add(&words, "  Races were not looked for: that takes too much memory at this size.\n");
    }
    for (uint32_t id = 0; id < j->stage_count; id++) {
        bool is_skipped = j->start.is_given && j->stages[id]->section == SECTION_SETUP;
        if (j->stages[id]->kind == STAGE_KERNEL && !s->has_run[id] && !is_skipped) {
            text_printf(&words, "  Not reached: %s; --set steps=N runs N steps.\n",
                        j->stages[id]->label);
        }
    }
    say(s, text_string(&words));
}

bool simulation_run(const void *order, const child_scope *scope, error *err) {
    simulation *s = ARENA_NEW(scope->arena, simulation); /* the thread may outlive this call */
    *s = (simulation){.order = order, .scope = scope, .deadline_ns = UINT64_MAX};
    pthread_mutex_init(&s->mutex, NULL);
    short_run_order mended = s->order->run;
    s->source = oclgrind_mend_source(mended.what.source, scope->arena);
    mended.what.source = &s->source;
    s->faults =
        (fault_list){.what = &s->run.what, .arena = scope->arena, .seen.arena = scope->arena};
    s->has_run = ARENA_ARRAY(scope->arena, bool, mended.what.job->stage_count);
    if (!oclgrind_choose(err) || !short_run_prepare(&mended, scope, &s->run, err)) {
        return false;
    }
    s->mode = choose_mode(s);
    if (!oclgrind_start(s->mode, &s->log, err) || !run_steps(s, err)) {
        return false;
    }
    conclude(s);
    return s->faults.seen.count == 0 || fail(err, ERROR_JOB, "%s", "");
}
