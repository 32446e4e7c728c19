/* Words for a worker that has ended without a result: how, where in the job, and what to do. */
#pragma once

#include "service/running_job_state.h"

/* So many, with no new checkpoint between them, fail the job. */
#define DEATHS_THAT_FAIL 3

/* The job's worker has ended, and is not closed yet. */
void death_describe(running_job *s, error *out);

bool death_may_be_the_kernels(const running_job *s);

/* If so, a line that suggests `clrunner check`; otherwise "". */
const char *death_hint(running_job *s);

/* Turns that into the job's last word. It is ERROR_JOB, unless the device never got as far as a
 * kernel: then it is the machine's trouble. */
void death_make_final(running_job *s, error *err);
