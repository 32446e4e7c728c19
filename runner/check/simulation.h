/* A few steps of one job under Oclgrind, in a child. It stores nothing. */
#pragma once

#include "check/short_run.h"
#include "check/trace.h"

typedef struct {
    short_run_order run; /* with Oclgrind as its device */
    trace *values;       /* stays empty unless every work-item runs */
} simulation_order;

/* A `child_work`. It replies with its report, for people, a fault at a time. If it has found any,
 * it fails with ERROR_JOB and no message. */
MUST_USE bool simulation_run(const void *order, const child_scope *scope, error *err);
