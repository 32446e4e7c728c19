/* One job that runs: its lock, its workers one after another, and its records. */
#pragma once

#include "service/slot_state.h"

/* Takes the lock and claims the folder; the first worker starts when the slot is tended. The slot
 * lives in the job's arena. `out` is NULL if the job turns out to be done. */
MUST_USE bool slot_open(queue *q, prepared *p, uint64_t growth_bytes, slot **out, error *err);

/* Does what is due, and gives the time when more will be. Never waits for an event. */
uint64_t slot_tend(slot *s, uint64_t now_ns);
