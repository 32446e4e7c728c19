/* What a kind of stage gives the engine. Each kind lies in stages/. */
#pragma once

#include "engine/state.h"

/* Only `run` is required. */
typedef struct {
    /* Takes all that the stage will need, before memory is sealed. What it keeps goes in
     * `e->stage_states[stage->id]`. */
    bool (*open)(engine *e, const job_stage *stage, error *err);
    /* Enqueues the stage's commands, or does its work on the host. Allocates nothing. */
    bool (*run)(engine *e, const job_stage *stage, error *err);
    /* Also after an `open` that failed; not if its state is NULL. */
    void (*close)(engine *e, const job_stage *stage);
    /* A word of state that starts at 0, and that checkpoints keep. */
    uint64_t *(*kept_word)(engine *e, const job_stage *stage);
    bool is_untimed;  /* it takes no time that a profile could show */
    bool runs_stages; /* it only runs others, which are timed and blamed by themselves */
} stage_runner;

#define STAGE_RUNNER_DECLARATION(constant, key) extern const stage_runner stage_runner_##key;
STAGE_KINDS(STAGE_RUNNER_DECLARATION)

const stage_runner *stage_runner_of(const job_stage *stage);

/* Runs the stages in order, up to a `break`. */
MUST_USE bool stages_run_list(engine *e, stage_list list, error *err);

MUST_USE bool stage_condition_holds(engine *e, const expr *condition, bool *out, error *err);
