/* Launches a kernel of the user's. */
#include "engine/stage_runner.h"

static bool run(engine *e, const job_stage *stage, error *err) {
    return launcher_launch(&e->launchers[stage->id], e->device, e->memory, &e->scope, err);
}

const stage_runner stage_runner_kernel = {.run = run};
