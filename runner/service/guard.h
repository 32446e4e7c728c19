/* Holds a slot's worker to its memory and to its time, and kills one that passes either. */
#pragma once

#include "service/slot.h"

/* Measures the running worker, into the slot and its status, and kills it if that is due. */
void guard_inspect(slot *s, uint64_t now_ns);

/* What the budget counts for this job and the supervisor, if the worker holds `worker_bytes`. */
uint64_t guard_counted_bytes(const slot *s, uint64_t worker_bytes);

/* How far the worker is past what is reserved for it. */
uint64_t guard_excess_bytes(const slot *s);

/* How long the worker may wait for the driver, in the phase that it is in. */
uint64_t guard_patience_ns(const slot *s);

/* The first reason stands. */
void guard_kill(slot *s, kill_reason reason);

/* The worker was allowed only `spare_bytes` more than is reserved. */
void guard_kill_for_memory(slot *s, uint64_t spare_bytes);
