/* Enqueues a Fourier transform. */
#include "engine/stage_runner.h"

static bool run(engine *e, const job_stage *stage, error *err) {
    return ffts_run(e->ffts, stage, e->memory, err);
}

const stage_runner stage_runner_fft = {.run = run};
