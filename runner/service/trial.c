#include "service/trial.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/units.h"
#include "program/range.h"
#include "service/faults.h"

#include <string.h>

/* Enough for buffers to be swapped and swapped back. */
#define TRIAL_STEPS 3
#define TRIAL_NS (30 * SECOND_NS)
/* The simulator takes some seconds over a launch of this size. */
#define MOST_LAUNCH_ITEMS (256 * 256)

typedef struct {
    const trial_order *order;
    const child_scope *scope;
    engine_job what;
    program_binding binding;
    plan plan;
    oclgrind_mode mode;
    oclgrind_log log;
    fault_list faults;
    bool *has_run; /* by stage id */
    uint64_t deadline_ns;
    const char *cut_short; /* why, or NULL */
} trial;

static void say(const trial *t, const char *words) {
    child_reply(t->scope, words, strlen(words));
}

/* Preparing ---------------------------------------------------------------------------------- */

static bool bind(trial *t, error *err) {
    arena *a = t->scope->arena;
    device *d = NULL;
    program_signatures *signatures = ARENA_NEW(a, program_signatures);
    bool bound = device_open(t->what.device, a, &d, err)
                 && program_signatures_learn(t->what.source, d, t->what.log, a, signatures, err)
                 && program_bind(t->what.job, t->what.source, signatures, t->what.device, a,
                                 &t->binding, err);
    device_close(d);
    t->what.binding = &t->binding;
    return bound;
}

static bool make_plan(trial *t, error *err) {
    plan_request request = {.job = t->what.job,
                            .device = t->what.device,
                            .driver = &(driver_share){0},
                            .mentions = t->binding.mentions,
                            .for_checking = true};
    engine_plan(&request, t->scope->arena, &t->plan);
    if (t->plan.verdict == VERDICT_ADMITTED && t->plan.total_bytes <= t->order->room_bytes) {
        return true;
    }
    return fail(
        err, ERROR_REFUSED,
        "its %s of buffers are too much for Oclgrind here; check a smaller size, with --set",
        format_bytes(t->plan.device_bytes).text);
}

/* A range that changes is taken to be small. */
static uint64_t largest_launch_items(const trial *t) {
    form_subject subject = forms_subject(&t->what);
    uint64_t most = 0;
    for (uint32_t id = 0; id < t->what.job->stage_count; id++) {
        const job_stage *stage = t->what.job->stages[id];
        launch_range range;
        if (stage->kind == STAGE_KERNEL && form_range(&subject, stage, &range)) {
            most = max_u64(most, range_item_count(&range));
        }
    }
    return most;
}

static oclgrind_mode choose_mode(const trial *t) {
    uint64_t race_bytes = capped_mul(t->plan.device_bytes, OCLGRIND_RACE_FACTOR);
    bool is_quick = !t->order->is_whole && largest_launch_items(t) > MOST_LAUNCH_ITEMS;
    return (oclgrind_mode){.is_quick = is_quick,
                           .finds_races = !is_quick && race_bytes <= t->order->room_bytes / 2};
}

/* Running ------------------------------------------------------------------------------------ */

static bool allocated(void *context, device *d, device_memory *const *memory, error *err) {
    trial *t = context;
    t->deadline_ns = t->order->is_whole ? UINT64_MAX : clock_now_ns() + TRIAL_NS;
    return faults_locate(&t->faults, d, memory, err);
}

static bool take_reports(trial *t, const job_stage *stage, uint64_t step,
                         device_memory *const *memory, arena *a, error *err) {
    const oclgrind_report *reports = NULL;
    uint32_t count = 0;
    if (!oclgrind_read(&t->log, a, &reports, &count, err)) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (reports[i].kind == REPORT_UNSUPPORTED) {
            return fail(err, ERROR_SYSTEM, "Oclgrind cannot simulate it: %s", reports[i].words);
        }
        if (reports[i].kind == REPORT_TOO_MANY) {
            t->cut_short = "The faults came so often that the check ended there; mend these, and "
                           "check again.";
            break;
        }
        const char *words = faults_add(&t->faults, &reports[i], stage, step, memory);
        if (words != NULL) {
            say(t, words);
        }
    }
    return true;
}

static bool performed(void *context, const job_stage *stage, uint64_t step,
                      device_memory *const *memory, error *err) {
    trial *t = context;
    t->has_run[stage->id] = true;
    arena scratch = {0};
    bool ok = take_reports(t, stage, step, memory, &scratch, err);
    arena_free(&scratch);
    if (ok && t->cut_short == NULL && clock_now_ns() > t->deadline_ns) {
        t->cut_short = arena_printf(
            t->scope->arena,
            "The check ended after %s, at step %s, in %s.\n  A smaller size gets further.",
            format_duration(TRIAL_NS).text, format_count(step).text, stage->label);
    }
    return ok && (t->cut_short == NULL || fail(err, ERROR_JOB, "%s", t->cut_short));
}

static bool run_steps(trial *t, uint64_t *steps_done, error *err) {
    const job *j = t->what.job;
    const engine_observer observer = {allocated, performed, t};
    const engine_order order = {
        .plan = &t->plan,
        .steps = t->order->is_whole ? j->steps : min_u64(j->steps, TRIAL_STEPS),
        .growth_bytes = t->order->room_bytes,
        .careful_until = UINT64_MAX,
        .observer = &observer,
    };
    engine_report report;
    bool ran = engine_run(&t->what, &order, &report, err);
    *steps_done = report.step;
    /* Where most work-items do not run, a `require` says nothing about the job. */
    if (!ran && t->cut_short == NULL && t->mode.is_quick && err->kind == ERROR_JOB) {
        t->cut_short = arena_printf(t->scope->arena, "The check ended %s.", err->message);
    }
    return ran || t->cut_short != NULL;
}

/* The verdict -------------------------------------------------------------------------------- */

/* Says what was not looked at, so that "no faults" promises no more than it can. */
static void conclude(const trial *t, uint64_t steps_done) {
    const job *j = t->what.job;
    text words = {.arena = t->scope->arena};
    uint32_t count = t->faults.count;
    text_printf(&words, "%s: %s fault%s ", j->name, count > 0 ? format_count(count).text : "no",
                plural(count));
    if (t->cut_short != NULL) {
        text_printf(&words, "so far\n  %s\n", t->cut_short);
    } else {
        text_printf(&words, "in %s step%s\n", format_count(steps_done).text, plural(steps_done));
    }
    if (t->mode.is_quick) {
        text_add(&words,
                 "  The job is large, so only the first and last work-group of each launch "
                 "ran,\n  and races were not looked for. Check a smaller size too, with --set.\n");
    } else if (!t->mode.finds_races) {
        text_add(&words, "  Races were not looked for: that takes too much memory at this size.\n");
    }
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (j->stages[id]->kind == STAGE_KERNEL && !t->has_run[id]) {
            text_printf(&words, "  Not reached: %s; --set steps=N runs N steps.\n",
                        j->stages[id]->label);
        }
    }
    say(t, text_string(&words));
}

bool trial_run(const void *order, const child_scope *scope, error *err) {
    trial t = {.order = order, .scope = scope};
    t.what = *t.order->what;
    t.what.log = scope->log;
    t.what.link = scope->link;
    t.faults = (fault_list){.what = &t.what, .arena = scope->arena};
    t.has_run = ARENA_ARRAY(scope->arena, bool, t.what.job->stage_count);
    if (!bind(&t, err) || !make_plan(&t, err)) {
        return false;
    }
    t.mode = choose_mode(&t);
    uint64_t steps_done = 0;
    if (!oclgrind_start(t.mode, &t.log, err) || !run_steps(&t, &steps_done, err)) {
        return false;
    }
    conclude(&t, steps_done);
    return t.faults.count == 0 || fail(err, ERROR_JOB, "%s", "");
}
