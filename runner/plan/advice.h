/* The ways out for a job that is not admitted, as whole sentences. */
#pragma once

#include "plan/footprint.h"

const char *advice_on_verdict(const plan_request *request, const plan *p, arena *a);

/* The builder was ended at `cap`, so what it would have taken is a guess. */
const char *advice_on_outgrown_build(const plan_limit *cap, const plan_limit *limits,
                                     uint32_t limit_count, arena *a);

/* "the " or "", to stand before the limit's name in a sentence. */
const char *advice_article(const plan_limit *limit);
