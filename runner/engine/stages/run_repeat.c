/* Runs a list of stages many times. */
#include "engine/stage_runner.h"

static bool run(engine *e, const job_stage *stage, error *err) {
    uint64_t times = 0;
    bool ok = expr_eval_count(stage->repeat.times, &e->scope, &times, err);
    if (!ok) {
        return fail_within(err, "%s", stage->label);
    }
    for (uint64_t turn = 0; ok && turn < times && !e->breaking; turn++) {
        e->counters[stage->repeat.depth] = (int64_t)turn;
        ok = stages_run_list(e, stage->repeat.body, err);
    }
    e->breaking = false;
    return ok;
}

const stage_runner stage_runner_repeat = {.run = run, .runs_stages = true};
