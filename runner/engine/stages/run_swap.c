/* Moves names from one memory to another. Nothing is copied. */
#include "engine/stage_runner.h"

static bool run(engine *e, const job_stage *stage, error *err) {
    (void)err;
    index_list names = stage->swap;
    device_memory *first = e->memory[names.items[0]];
    for (uint32_t i = 0; i + 1 < names.count; i++) {
        e->memory[names.items[i]] = e->memory[names.items[i + 1]];
    }
    e->memory[names.items[names.count - 1]] = first;
    return true;
}

const stage_runner stage_runner_swap = {.run = run, .is_untimed = true};
