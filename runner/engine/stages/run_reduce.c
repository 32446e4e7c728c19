/* Reduces a buffer, or two, with the built-in kernels. */
#include "engine/stage_runner.h"

static bool run(engine *e, const job_stage *stage, error *err) {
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

const stage_runner stage_runner_reduce = {.run = run};
