/* Runs a few steps of an open job from its real first state, storing nothing, to time them or to
 * learn the digest of all that they produce. */
#pragma once

#include "engine/state.h"

typedef struct trial trial;

/* The engine must have been built. This allocates it. */
MUST_USE bool trial_open(engine *e, trial **out, error *err);

/* Loads the first contents again, and runs `setup`. */
MUST_USE bool trial_rewind(trial *t, error *err);

/* Changes about half of the reals a little, always in the same way, and skips to the job's last
 * `steps` steps. A first state is often so regular that a change of rounding would not show. */
MUST_USE bool trial_disturb(trial *t, uint64_t steps, error *err);

/* Runs that many steps, or to the job's end or its own failure, and digests frames and state. */
MUST_USE bool trial_digest(trial *t, uint64_t steps, digest *out, error *err);

/* Runs on for some hundredths of a second, and gives the best time for a step in picoseconds;
 * UINT64_MAX if the job had no step left. */
MUST_USE bool trial_time(trial *t, uint64_t *step_ps, error *err);

/* Whether a `stop`, or a failure of the job's own, has ended it since it was rewound. */
bool trial_has_ended(const trial *t);

/* Limits each launch to one step, or lifts that limit. */
void trial_single_steps(trial *t, bool single);
