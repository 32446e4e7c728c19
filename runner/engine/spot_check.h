/* Compares a few steps of the job's forms with plain launches, on the job's own state: where a run
 * begins, and again at fixed steps.
 *
 * 1. The forms go first, with the store taken away, so nothing that they do is kept.
 * 2. The state is loaded again, and plain launches make the steps that count. So whatever the
 *    outcome, these steps and their frames are right, and written once.
 * 3. A difference is recorded before the next checkpoint, and ends the forms for good. */
#pragma once

#include "engine/state.h"

typedef struct spot_check spot_check;

/* After the store is opened and before the seal. NULL where plain launches run, as they do once the
 * folder records a difference. `load_ns` is what the state took to load. */
spot_check *spot_check_open(engine *e, uint64_t load_ns);

/* These take NULL. */
MUST_USE bool spot_check_set_up(engine *e, spot_check *c, error *err); /* as `steps_set_up` */
uint64_t spot_check_next_step(const spot_check *c);                    /* UINT64_MAX for none */
/* Whether the frames of step 0 wait for the first check, so that no checkpoint may come before. */
bool spot_check_holds_frames(const spot_check *c);

/* Runs a few steps, and no further than `limit_step`. If a stop cuts it short,
 * `has_state` may be false: the device then holds nothing that may be saved. */
MUST_USE bool spot_check_run(spot_check *c, uint64_t limit_step, bool *has_state, error *err);
