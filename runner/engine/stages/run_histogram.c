/* Counts a buffer's values in bins, with the built-in kernels. */
#include "engine/stage_runner.h"

static bool run(engine *e, const job_stage *stage, error *err) {
    return arrays_histogram(e->arrays, stage, e->memory, err);
}

const stage_runner stage_runner_histogram = {.run = run};
