/* Runs the same steps of an open job more than once, and digests all that they produce. The state
 * is never held twice: it comes back from the first contents or from a checkpoint. */
#pragma once

#include "engine/state.h"

typedef struct replay replay;

/* Allocates from the engine's arena, so it comes before the seal. Nothing else here does. */
replay *replay_open(engine *e);

/* Both need a flushed ring, and end early on a stop. The first leaves `setup` to the caller. */
MUST_USE bool replay_first_contents(engine *e, error *err);
MUST_USE bool replay_newest_checkpoint(engine *e, error *err);

/* Digests the frames that are taken between the two calls, and the state at the second. */
MUST_USE bool replay_digest_begin(replay *r, error *err);
MUST_USE bool replay_digest_end(replay *r, digest *out, error *err);
