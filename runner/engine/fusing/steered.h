/* Runs a loop that the device steers; see fusion/steering/course.h. A round gives the device the
 * words and some fuel, waits, and takes the words back. That is the host's one look. */
#pragma once

#include "engine/state.h"

typedef struct steered steered;

steered *steered_open(engine *e, wrapped *kernel);

/* The step up to which it can go before the host must see to a frame. */
uint64_t steered_reach(const steered *s, uint64_t until);

/* Runs whole steps up to `until` at most, and at least one. */
MUST_USE bool steered_advance(steered *s, uint64_t until, error *err);
