/* Learns what a source's kernels declare, from the driver. */
#pragma once

#include "bind/signature.h"
#include "source/source.h"

/* Builds the source on the device and asks it. A job with no source has no kernels. */
MUST_USE bool program_signatures_learn(const program_source *source, device *d, const logger *log,
                                       arena *a, program_signatures *out, error *err);
