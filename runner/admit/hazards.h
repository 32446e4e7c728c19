/* What in a job's kernels may spoil its results, and is not reason enough to refuse it. */
#pragma once

#include "admit/prepare.h"

/* For a bound job. Warns of each hazard, once for a sweep, and switches off the checkpoints of a
 * job whose state they would miss. */
void hazards_heed(prepared *p);
