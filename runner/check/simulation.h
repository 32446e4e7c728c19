/* A few steps of one job under Oclgrind, in a child. It stores nothing. */
#pragma once

#include "engine/engine.h"
#include "process/child.h"

typedef struct {
    const engine_job *what; /* not yet bound, with Oclgrind as its device */
    uint64_t room_bytes;    /* of RAM */
    bool is_whole;          /* every step and every work-item, however long it takes */
} simulation_order;

/* A `child_work`. It replies with its report, for people, a fault at a time. If it has found any,
 * it fails with ERROR_JOB and no message. */
MUST_USE bool simulation_run(const void *order, const child_scope *scope, error *err);
