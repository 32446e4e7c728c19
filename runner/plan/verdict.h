/* Holds a plan's totals against the limits. */
#pragma once

#include "plan/plan.h"

/* Whether smaller staging could bring the plan under a limit that it exceeds. */
bool verdict_wants_squeeze(const plan_request *request, const plan *p);

/* Fills the verdict, the deciding limit, the spare RAM and the advice. */
void verdict_decide(const plan_request *request, arena *a, plan *p);
