/* `break`, `stop` and `require`. */
#include "engine/stage_runner.h"

static bool run_break(engine *e, const job_stage *stage, error *err) {
    return stage_condition_holds(e, stage->condition, &e->breaking, err);
}

static bool run_stop(engine *e, const job_stage *stage, error *err) {
    bool holds = false;
    bool ok = stage_condition_holds(e, stage->condition, &holds, err);
    e->ended |= ok && holds;
    return ok;
}

static bool run_require(engine *e, const job_stage *stage, error *err) {
    bool holds = false;
    bool ok = stage_condition_holds(e, stage->condition, &holds, err);
    if (!ok || holds) {
        return ok;
    }
    error_set(err, ERROR_JOB, "`%s` does not hold", expr_text(stage->condition));
    expr_append_values(stage->condition, &e->scope, err);
    return fail_near(err, expr_place(stage->condition));
}

const stage_runner stage_runner_break = {.run = run_break};
const stage_runner stage_runner_stop = {.run = run_stop};
const stage_runner stage_runner_require = {.run = run_require};
