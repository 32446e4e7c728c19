/* Walks through a job's stages with no device, to see which launches will come. It follows `step`,
 * vars and counters as a run does. What depends on a buffer is a guess. */
#pragma once

#include "job/job.h"

/* The scope of the first step, in which every element of a buffer reads as 1. */
expr_scope dry_run_scope(const job *j, arena *a);

/* Calls `visit` at each launch, until it gives false. A long section is cut short. */
typedef bool launch_visitor(void *context, const job_stage *stage, const expr_scope *scope);
void dry_run(const job *j, launch_visitor *visit, void *context, arena *a);
