#include "service/simulation.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/units.h"
#include "program/range.h"
#include "service/faults.h"

#include <string.h>

/* Enough for buffers to be swapped and swapped back. */
#define SIMULATED_STEPS 3
#define SIMULATED_NS (30 * SECOND_NS)
/* The simulator takes some seconds over a launch of this size. */
#define MOST_LAUNCH_ITEMS (256 * 256)

typedef struct {
    const simulation_order *order;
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
} simulation;

static void say(const simulation *s, const char *words) {
    child_reply(s->scope, words, strlen(words));
}

/* Preparing ---------------------------------------------------------------------------------- */

static bool bind(simulation *s, error *err) {
    arena *a = s->scope->arena;
    device *d = NULL;
    program_signatures *signatures = ARENA_NEW(a, program_signatures);
    bool bound = device_open(s->what.device, a, &d, err)
                 && program_signatures_learn(s->what.source, d, s->what.log, a, signatures, err)
                 && program_bind(s->what.job, s->what.source, signatures, s->what.device, a,
                                 &s->binding, err);
    device_close(d);
    s->what.binding = &s->binding;
    return bound;
}

static bool make_plan(simulation *s, error *err) {
    plan_request request = {.job = s->what.job,
                            .device = s->what.device,
                            .driver = &(driver_share){0},
                            .mentions = s->binding.mentions,
                            .for_checking = true};
    engine_plan(&request, s->scope->arena, &s->plan);
    if (s->plan.verdict == VERDICT_ADMITTED && s->plan.total_bytes <= s->order->room_bytes) {
        return true;
    }
    return fail(
        err, ERROR_REFUSED,
        "its %s of buffers are too much for Oclgrind here; check a smaller size, with --set",
        format_bytes(s->plan.device_bytes).text);
}

/* A range that changes is taken to be small. */
static uint64_t largest_launch_items(const simulation *s) {
    form_subject subject = forms_subject(&s->what);
    uint64_t most = 0;
    for (uint32_t id = 0; id < s->what.job->stage_count; id++) {
        const job_stage *stage = s->what.job->stages[id];
        launch_range range;
        if (stage->kind == STAGE_KERNEL && form_range(&subject, stage, &range)) {
            most = max_u64(most, range_item_count(&range));
        }
    }
    return most;
}

static oclgrind_mode choose_mode(const simulation *s) {
    uint64_t race_bytes = capped_mul(s->plan.device_bytes, OCLGRIND_RACE_FACTOR);
    bool is_quick = !s->order->is_whole && largest_launch_items(s) > MOST_LAUNCH_ITEMS;
    return (oclgrind_mode){.is_quick = is_quick,
                           .finds_races = !is_quick && race_bytes <= s->order->room_bytes / 2};
}

/* Running ------------------------------------------------------------------------------------ */

static bool allocated(void *context, device *d, device_memory *const *memory, error *err) {
    simulation *s = context;
    s->deadline_ns = s->order->is_whole ? UINT64_MAX : clock_now_ns() + SIMULATED_NS;
    return faults_locate(&s->faults, d, memory, err);
}

static bool take_reports(simulation *s, const job_stage *stage, uint64_t step,
                         device_memory *const *memory, arena *a, error *err) {
    const oclgrind_report *reports = NULL;
    uint32_t count = 0;
    if (!oclgrind_read(&s->log, a, &reports, &count, err)) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (reports[i].kind == REPORT_UNSUPPORTED) {
            return fail(err, ERROR_SYSTEM, "Oclgrind cannot simulate it: %s", reports[i].words);
        }
        if (reports[i].kind == REPORT_TOO_MANY) {
            s->cut_short = "The faults came so often that the check ended there; mend these, and "
                           "check again.";
            break;
        }
        const char *words = faults_add(&s->faults, &reports[i], stage, step, memory);
        if (words != NULL) {
            say(s, words);
        }
    }
    return true;
}

static bool performed(void *context, const job_stage *stage, uint64_t step,
                      device_memory *const *memory, error *err) {
    simulation *s = context;
    s->has_run[stage->id] = true;
    arena scratch = {0};
    bool ok = take_reports(s, stage, step, memory, &scratch, err);
    arena_free(&scratch);
    if (ok && s->cut_short == NULL && clock_now_ns() > s->deadline_ns) {
        s->cut_short = arena_printf(
            s->scope->arena,
            "The check ended after %s, at step %s, in %s.\n  A smaller size gets further.",
            format_duration(SIMULATED_NS).text, format_count(step).text, stage->label);
    }
    return ok && (s->cut_short == NULL || fail(err, ERROR_JOB, "%s", s->cut_short));
}

static bool run_steps(simulation *s, uint64_t *steps_done, error *err) {
    const job *j = s->what.job;
    const engine_observer observer = {allocated, performed, s};
    const engine_order order = {
        .plan = &s->plan,
        .steps = s->order->is_whole ? j->steps : min_u64(j->steps, SIMULATED_STEPS),
        .growth_bytes = s->order->room_bytes,
        .careful_until = UINT64_MAX,
        .observer = &observer,
    };
    engine_report report;
    bool ran = engine_run(&s->what, &order, &report, err);
    *steps_done = report.step;
    /* Where most work-items do not run, a `require` says nothing about the job. */
    if (!ran && s->cut_short == NULL && s->mode.is_quick && err->kind == ERROR_JOB) {
        s->cut_short = arena_printf(s->scope->arena, "The check ended %s.", err->message);
    }
    return ran || s->cut_short != NULL;
}

/* The verdict -------------------------------------------------------------------------------- */

/* Says what was not looked at, so that "no faults" promises no more than it can. */
static void conclude(const simulation *s, uint64_t steps_done) {
    const job *j = s->what.job;
    text words = {.arena = s->scope->arena};
    uint32_t count = s->faults.count;
    text_printf(&words, "%s: %s fault%s ", j->name, count > 0 ? format_count(count).text : "no",
                plural(count));
    if (s->cut_short != NULL) {
        text_printf(&words, "so far\n  %s\n", s->cut_short);
    } else {
        text_printf(&words, "in %s step%s\n", format_count(steps_done).text, plural(steps_done));
    }
    if (s->mode.is_quick) {
        text_add(&words,
                 "  The job is large, so only the first and last work-group of each launch "
                 "ran,\n  and races were not looked for. Check a smaller size too, with --set.\n");
    } else if (!s->mode.finds_races) {
        text_add(&words, "  Races were not looked for: that takes too much memory at this size.\n");
    }
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (j->stages[id]->kind == STAGE_KERNEL && !s->has_run[id]) {
            text_printf(&words, "  Not reached: %s; --set steps=N runs N steps.\n",
                        j->stages[id]->label);
        }
    }
    say(s, text_string(&words));
}

bool simulation_run(const void *order, const child_scope *scope, error *err) {
    simulation s = {.order = order, .scope = scope};
    s.what = *s.order->what;
    s.what.log = scope->log;
    s.what.link = scope->link;
    s.faults = (fault_list){.what = &s.what, .arena = scope->arena};
    s.has_run = ARENA_ARRAY(scope->arena, bool, s.what.job->stage_count);
    if (!bind(&s, err) || !make_plan(&s, err)) {
        return false;
    }
    s.mode = choose_mode(&s);
    uint64_t steps_done = 0;
    if (!oclgrind_start(s.mode, &s.log, err) || !run_steps(&s, &steps_done, err)) {
        return false;
    }
    conclude(&s, steps_done);
    return s.faults.count == 0 || fail(err, ERROR_JOB, "%s", "");
}
