/* Builds a job's kernels and measures the driver, in passes. Each pass is a fresh child, and what
 * it finds is cached, so a repeated run or a sweep starts none. */
#pragma once

#include "admit/prepare.h"
#include "process/subtask.h"

#define BUILDER_TIMEOUT_NS HOUR_NS

/* Binds the job and makes its real plan, whose verdict is left to the caller. Fails with
 * ERROR_REFUSED if a builder outgrows its cap, or a kernel is past the device's limits. */
MUST_USE bool builder_build(prepared *p, error *err);

/* Warms up what `p->what` launches, unless that is cached, and makes the plan with the figures. */
MUST_USE bool builder_measure(prepared *p, error *err);

/* One pass, under the job's cap on building. It waits until it fits beside the running jobs. */
MUST_USE bool builder_pass(prepared *p, subtask pass, subtask_result *result, error *err);

/* What to remember of a pass's peak: padded, rounded, and without what this file adds to it. */
uint64_t builder_figure(const prepared *p, uint64_t peak_bytes);

/* Of all in the job's device that a finding may depend on. */
digest builder_device_key(const prepared *p);
