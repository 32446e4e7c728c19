/* Opens, runs and closes stages, through the table of their kinds. */
#include "engine/stage_runner.h"

#include "base/units.h"

#define RUNNER(constant, key) [constant] = &stage_runner_##key,
static const stage_runner *const RUNNERS[] = {STAGE_KINDS(RUNNER)};

const stage_runner *stage_runner_of(const job_stage *stage) {
    return RUNNERS[stage->kind];
}

bool stages_open(engine *e, error *err) {
    e->stage_states = ARENA_ARRAY(&e->arena, void *, e->job->stage_count);
    bool ok = true;
    for (uint32_t id = 0; ok && id < e->job->stage_count; id++) {
        const job_stage *stage = e->job->stages[id];
        ok = RUNNERS[stage->kind]->open == NULL || RUNNERS[stage->kind]->open(e, stage, err);
    }
    return ok;
}

void stages_close(engine *e) {
    for (uint32_t id = 0; e->stage_states != NULL && id < e->job->stage_count; id++) {
        const job_stage *stage = e->job->stages[id];
        if (e->stage_states[id] != NULL && RUNNERS[stage->kind]->close != NULL) {
            RUNNERS[stage->kind]->close(e, stage);
        }
    }
}

uint64_t *stage_kept_word(engine *e, uint32_t id) {
    const job_stage *stage = e->job->stages[id];
    return RUNNERS[stage->kind]->kept_word != NULL ? RUNNERS[stage->kind]->kept_word(e, stage)
                                                   : NULL;
}

bool stage_condition_holds(engine *e, const expr *condition, bool *out, error *err) {
    number value = {0};
    bool ok = expr_eval(condition, &e->scope, &value, err);
    *out = number_is_true(value);
    return ok;
}

static bool perform(engine *e, const job_stage *stage, error *err) {
    bool ok = images_flatten_for_stage(e, stage, err) && RUNNERS[stage->kind]->run(e, stage, err);
    return images_restore(e, ok, err);
}

/* With nothing else on the device, a crash is this stage's. */
static bool perform_carefully(engine *e, const job_stage *stage, error *err) {
    if (!batch_drain(&e->batch, err)) {
        return false;
    }
    e->link->stage = stage->id + 1;
    if (!perform(e, stage, err) || !batch_drain(&e->batch, err)) {
        return false;
    }
    e->link->stage = 0;
    const engine_observer *observer = e->order->observer;
    return observer == NULL || observer->performed(observer->context, stage, e->step, err);
}

static bool is_due(engine *e, const job_stage *stage, bool *due, error *err) {
    *due = stage->every == 1 || (e->step + 1) % stage->every == 0;
    return !*due || stage->when == NULL || stage_condition_holds(e, stage->when, due, err);
}

static bool run_stage(engine *e, const job_stage *stage, error *err) {
    bool due = false;
    if (!is_due(e, stage, &due, err)) {
        return fail_within(err, "%s", stage->label);
    }
    if (!due) {
        return true;
    }
    if (RUNNERS[stage->kind]->runs_stages) {
        return perform(e, stage, err);
    }
    if (!e->has_run[stage->id]) {
        e->has_run[stage->id] = true;
        pace_restart(&e->pace);
    }
    bool is_timed = e->profile != NULL && !RUNNERS[stage->kind]->is_untimed;
    if ((is_timed && !profile_enter(e, PROFILE_STAGE, stage->id, 1, err))
        || !(e->careful ? perform_carefully(e, stage, err) : perform(e, stage, err))
        || (is_timed && !profile_leave(e, err))) {
        error_add_place(err, err->kind == ERROR_DEVICE ? (source_place){0} : stage->place);
        return fail_within(err, "%s", stage->label);
    }
    return steps_keep_pace(e, err);
}

bool stages_run_list(engine *e, stage_list list, error *err) {
    uint64_t commands = device_command_count(e->device);
    for (uint32_t i = 0; i < list.count && !e->breaking; i++) {
        if (!run_stage(e, &list.stages[i], err)) {
            return false;
        }
    }
    e->idle_work += device_command_count(e->device) == commands;
    return steps_keep_pace(e, err);
}

bool stages_run(engine *e, job_section section, error *err) {
    if (stages_run_list(e, e->job->sections[section], err)) {
        return true;
    }
    return section == SECTION_LOOP ? fail_within(err, "at step %s", format_count(e->step).text)
                                   : false;
}
