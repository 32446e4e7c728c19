/* Holds a plan's totals against the limits. */
#pragma once

#include "plan/footprint.h"

/* Whether smaller staging could bring the plan under a limit that it exceeds. */
bool verdict_wants_shrink(const plan_request *request, const plan *p);

/* Fills the verdict, the deciding limit and the spare memory. */
void verdict_decide(const plan_request *request, plan *p);

/* Fills the verdict and the deciding limit, as `plan_refuse_build` says. */
void verdict_on_outgrown_build(const plan_limit *limits, uint32_t limit_count, plan *p);

/* What the plan takes of a limit. */
uint64_t verdict_need(const plan *p, const plan_limit *limit);

/* What the driver takes of the deciding limit, if that alone passes it; otherwise 0. */
uint64_t verdict_driver_past_limit(const plan *p);

static inline bool verdict_bounds_build(const plan_limit *limit) {
    return limit->scope == SCOPE_BUILD || limit->scope == SCOPE_RAM;
}

/* NULL for a job with no buffers. */
const job_buffer *verdict_largest_buffer(const job *j);
