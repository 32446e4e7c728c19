/* Runs the stages of one section, in order. */
#include "engine/state.h"

#include "base/units.h"

static bool run_list(engine *e, stage_list list, error *err);

static bool holds(engine *e, const expr *condition, bool *out, error *err) {
    number value = {0};
    bool ok = expr_eval(condition, &e->scope, &value, err);
    *out = number_is_true(value);
    return ok;
}

static void run_swap(engine *e, index_list names) {
    device_memory *first = e->memory[names.items[0]];
    for (uint32_t i = 0; i + 1 < names.count; i++) {
        e->memory[names.items[i]] = e->memory[names.items[i + 1]];
    }
    e->memory[names.items[names.count - 1]] = first;
}

static bool run_copy(engine *e, const job_stage *stage, error *err) {
    uint64_t bytes = e->job->buffers[stage->copy.from].bytes;
    return bytes == 0
           || device_copy(e->device, e->memory[stage->copy.from], 0, e->memory[stage->copy.to], 0,
                          bytes, err);
}

static bool run_fill(engine *e, const job_stage *stage, error *err) {
    const job_buffer *buffer = &e->job->buffers[stage->fill.buffer];
    unsigned char element[ELEMENT_MAX_BYTES] = {0};
    size_t lane_bytes = scalar_bytes(buffer->type.scalar);
    for (uint32_t lane = 0; lane < buffer->type.lanes; lane++) {
        if (!expr_eval_scalar(stage->fill.values[lane], &e->scope, buffer->type.scalar,
                              element + lane * lane_bytes, err)) {
            return false;
        }
    }
    return fill_memory(e->device, e->memory[stage->fill.buffer], element,
                       element_bytes(buffer->type), buffer->bytes, err);
}

static bool run_reduce(engine *e, const job_stage *stage, error *err) {
    extract_order order = {
        .how = &stage->reduce.how,
        .from = e->memory[stage->reduce.from],
        .other = stage->reduce.other != NO_INDEX ? e->memory[stage->reduce.other] : NULL,
        .workspace = e->workspace,
        .count = shape_count(&stage->reduce.how.kept.shape),
        .to = e->memory[stage->reduce.to],
    };
    return builtins_extract(e->builtins, &order, err);
}

static bool assign(engine *e, const job_assignment *assignment, error *err) {
    number value = {0};
    number *var = &e->vars[assignment->var];
    if (!expr_eval(assignment->value, &e->scope, &value, err)) {
        return false;
    }
    if (var->is_real) {
        var->real = number_as_real(value);
        return true;
    }
    const job_value *declared = &e->job->vars[assignment->var];
    return number_as_integer(value, &var->integer)
           || fail_at(err, expr_place(assignment->value),
                      "var \"%s\" is an integer and cannot hold %s; to make it a double, give it "
                      "the first value %s.0",
                      declared->name, number_format(value).text,
                      number_format(declared->value).text);
}

static bool run_set(engine *e, const job_stage *stage, error *err) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < stage->set.count; i++) {
        ok = assign(e, &stage->set.items[i], err);
    }
    return ok;
}

static bool run_repeat(engine *e, const job_stage *stage, error *err) {
    uint64_t times = 0;
    bool ok = expr_eval_count(stage->repeat.times, &e->scope, &times, err);
    if (!ok) {
        return fail_within(err, "%s", stage->label);
    }
    for (uint64_t turn = 0; ok && turn < times && !e->breaking; turn++) {
        e->counters[stage->repeat.depth] = (int64_t)turn;
        ok = run_list(e, stage->repeat.body, err);
    }
    e->breaking = false;
    return ok;
}

static bool run_condition(engine *e, const job_stage *stage, error *err) {
    bool is_true = false;
    if (!holds(e, stage->condition, &is_true, err)) {
        return false;
    }
    if (stage->kind == STAGE_REQUIRE && !is_true) {
        error_set(err, ERROR_JOB, "`%s` does not hold", expr_text(stage->condition));
        expr_append_values(stage->condition, &e->scope, err);
        return fail_near(err, expr_place(stage->condition));
    }
    e->breaking = stage->kind == STAGE_BREAK && is_true;
    e->ended |= stage->kind == STAGE_STOP && is_true && stage->section != SECTION_FINISH;
    return true;
}

static bool perform(engine *e, const job_stage *stage, error *err) {
    switch (stage->kind) {
    case STAGE_KERNEL:
        return launcher_launch(&e->launchers[stage->id], e->device, e->memory, &e->scope, err);
    case STAGE_SWAP: run_swap(e, stage->swap); return true;
    case STAGE_COPY: return run_copy(e, stage, err);
    case STAGE_FILL: return run_fill(e, stage, err);
    case STAGE_REDUCE: return run_reduce(e, stage, err);
    case STAGE_SET: return run_set(e, stage, err);
    case STAGE_READ:
        return feed_next(&e->batch, &e->feeds[stage->id], e->memory[stage->read.to], err);
    default: return run_condition(e, stage, err);
    }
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
    return !*due || stage->when == NULL || holds(e, stage->when, due, err);
}

static bool run_stage(engine *e, const job_stage *stage, error *err) {
    bool due = false;
    if (!is_due(e, stage, &due, err)) {
        return fail_within(err, "%s", stage->label);
    }
    if (!due) {
        return true;
    }
    if (stage->kind == STAGE_REPEAT) {
        return run_repeat(e, stage, err);
    }
    if (!e->has_run[stage->id]) {
        e->has_run[stage->id] = true;
        pace_restart(&e->pace);
    }
    bool is_timed = e->profile != NULL && stage->kind != STAGE_SWAP;
    if ((is_timed && !profile_enter(e, PROFILE_STAGE, stage->id, 1, err))
        || !(e->careful ? perform_carefully(e, stage, err) : perform(e, stage, err))
        || (is_timed && !profile_leave(e, err))) {
        error_add_place(err, err->kind == ERROR_DEVICE ? (source_place){0} : stage->place);
        return fail_within(err, "%s", stage->label);
    }
    return steps_keep_pace(e, err);
}

static bool run_list(engine *e, stage_list list, error *err) {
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
    if (run_list(e, e->job->sections[section], err)) {
        return true;
    }
    return section == SECTION_LOOP ? fail_within(err, "at step %s", format_count(e->step).text)
                                   : false;
}
