/* Makes a job's plan, by arithmetic alone, and puts it in words. */
#pragma once

#include "plan/footprint.h"

void plan_make(const plan_request *request, arena *a, plan *out);

/* One indented line for each item. */
void plan_list_items(const plan *p, text *out);

/* Fails unless the job is admitted, with the figures and the way out: ERROR_REFUSED, or
 * ERROR_SYSTEM for VERDICT_NOT_NOW. The message names the job. */
MUST_USE bool plan_admit(const plan *p, const char *job_name, error *err);

/* The same failure for a job whose builder outgrew the lowest of these limits that bounds a build,
 * and was ended. The plan, whose `build_bytes` is past that limit, takes the verdict. */
bool plan_refuse_build(plan *p, const char *job_name, const plan_limit *limits,
                       uint32_t limit_count, arena *a, error *err);

const char *item_where_name(item_where where);
