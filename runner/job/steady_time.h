/* Whether an expression grows by the same amount at every step, as a simulation's time often does.
 */
#pragma once

#include "job/job.h"

/* If so, its value after s steps is start + s * per_step, apart from rounding. */
MUST_USE bool expression_is_steady(const job *j, const expr *e, double *start, double *per_step);
