/* Frames that a fused launch copies by itself: room for them before it, and their books after. */
#pragma once

#include "engine/state.h"

/* The first two are by output. */
typedef struct {
    bool *is_gathered; /* the caller sets these, once */
    gathering *frames;
    device_memory *block;
} gatherer;

gatherer gatherer_open(engine *e);

/* Sets `frames` and `block` for a launch from the present step. Lowers `end` so that no frame lacks
 * room, but leaves it at least one step. */
MUST_USE bool gatherer_find_rooms(engine *e, gatherer *g, uint64_t *end, error *err);

/* That launch has gone up to `end`. The engine still stands at its first step. */
void gatherer_take(engine *e, const gatherer *g, uint64_t end);
