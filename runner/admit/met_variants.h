/* The variants that a job's workers have met and no builder had foreseen. They are kept in the
 * cache, and compiled whenever the job is admitted. */
#pragma once

#include "admit/prepare.h"

/* Fills `p->what.met`, for the device that has been chosen. */
void met_variants_recall(prepared *p);

/* Adds this launch, and as many like it as compile in about `lost_ns`, the time that it cost to
 * meet it. So guesses at most double that cost, and a job that meets hundreds ends few workers. */
MUST_USE bool met_variants_add(prepared *p, const stage_launch *met, uint64_t lost_ns, error *err);
