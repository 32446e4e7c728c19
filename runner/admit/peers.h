/* The points of a sweep that can share a tuning and a worker's programs. Together they may be worth
 * trials that none is worth alone. */
#pragma once

#include "admit/prepare.h"

/* Counts a bound job among its peers, once. */
void peers_count(prepared *p);

/* The steps that it and its peers are expected to make; 0 for a job that was not counted. */
uint64_t peers_steps(const prepared *p);

bool peers_are(const workload *w, uint32_t one_entry, uint32_t other_entry);
