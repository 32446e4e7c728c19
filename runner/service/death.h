/* Words for a worker that has ended without a result: how, where in the job, and what to do. */
#pragma once

#include "service/slot_state.h"

/* So many, with no new checkpoint between them, fail the job. */
#define DEATHS_THAT_FAIL 3

/* The slot's worker has ended, and is not closed yet. */
void death_describe(slot *s, error *out);

bool death_may_be_the_kernels(const slot *s);

/* If so, a line that suggests `clrunner check`; otherwise "". */
const char *death_hint(slot *s);

/* Turns that into the job's last word. It is ERROR_JOB, unless the device never got as far as a
 * kernel: then it is the machine's trouble. */
void death_make_final(slot *s, error *err);
