/* Learns what a source's kernels declare, from the driver. */
#pragma once

#include "bind/signature.h"
#include "source/source.h"

/* Builds the job's source and its programs on the device, and asks it. A job with neither has no
 * kernels. */
MUST_USE bool program_signatures_learn(const job *j, const program_source *source, device *d,
                                       const logger *log, arena *a, program_signatures *out,
                                       error *err);
