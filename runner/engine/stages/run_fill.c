/* Fills a buffer with one element. */
#include "engine/stage_runner.h"

static bool run(engine *e, const job_stage *stage, error *err) {
    const job_buffer *buffer = &e->job->buffers[stage->fill.buffer];
    if (buffer->type.fields != NULL) {
        return device_fill(e->device, e->memory[stage->fill.buffer], NULL, 0, buffer->bytes, err);
    }
    unsigned char element[ELEMENT_MAX_BYTES] = {0};
    size_t lane_bytes = scalar_bytes(buffer->type.scalar);
    for (uint32_t lane = 0; lane < buffer->type.lanes; lane++) {
        if (!expr_eval_scalar(stage->fill.values[lane], &e->scope, buffer->type.scalar,
                              element + lane * lane_bytes, err)) {
            return false;
        }
    }
    return device_fill(e->device, e->memory[stage->fill.buffer], element,
                       element_bytes(buffer->type), buffer->bytes, err);
}

const stage_runner stage_runner_fill = {.run = run};
