/* What `check` needs to run a few steps of a job on a device, in a child. */
#pragma once

#include "engine/engine.h"
#include "process/child.h"

typedef struct {
    engine_job what;
    program_binding binding;
    plan plan;
    engine_order order; /* waits after every stage, and stores nothing; it lacks its observer */
} short_run;

typedef struct {
    engine_job what;     /* not yet bound */
    uint64_t room_bytes; /* of RAM */
    bool is_whole;       /* every step and every work-item, however long it takes */
} short_run_order;

/* Builds, binds and plans. `out` must not move. */
MUST_USE bool short_run_prepare(const short_run_order *order, const child_scope *scope,
                                short_run *out, error *err);
