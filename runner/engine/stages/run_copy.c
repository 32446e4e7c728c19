/* Copies a whole buffer on the device. */
#include "engine/stage_runner.h"

static bool run(engine *e, const job_stage *stage, error *err) {
    uint64_t bytes = e->job->buffers[stage->copy.from].bytes;
    return bytes == 0
           || device_copy(e->device, e->memory[stage->copy.from], 0, e->memory[stage->copy.to], 0,
                          bytes, err);
}

const stage_runner stage_runner_copy = {.run = run};
