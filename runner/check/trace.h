/* What a short run's kernels wrote, launch by launch, for comparing one device with another. */
#pragma once

#include "engine/engine.h"

/* One buffer after one launch. Its first `size_bytes` follow. */
typedef struct {
    uint64_t step;
    uint64_t group_items; /* of a kernel that can see them, where they are known; else 0 */
    uint64_t size_bytes;
    uint64_t rounds_freely; /* 1 if the launch filters or rounds pixels, as each device likes */
    uint32_t stage, buffer;
} trace_entry;

/* Lies in memory that children share. */
typedef struct {
    bool has_ended;
    uint32_t unordered_stage; /* 1 + the id of the stage whose atomics ended it, or 0 */
    uint64_t used_bytes;
    unsigned char bytes[16 * MIB];
} trace;

MUST_USE bool trace_open(trace **out, error *err);
void trace_close(trace *t); /* takes NULL */

/* After a stage, on an idle device. `memory` is by buffer. */
MUST_USE bool trace_add(trace *t, const engine_job *what, device *d, device_memory *const *memory,
                        const job_stage *stage, uint64_t step, error *err);

/* The entry at `*at_bytes`, which is moved on; NULL at the end. */
const trace_entry *trace_next(const trace *t, uint64_t *at_bytes);

/* Whether the entries are of one buffer after the same launch. Takes NULL. */
bool trace_entries_match(const trace_entry *a, const trace_entry *b);

typedef struct {
    /* From 0 to 1: the largest difference over the largest value. Integers that differ give 1. */
    double size;
    uint64_t element;
    number values[2];
} trace_difference;

/* Of entries that match. */
trace_difference trace_compare(const job *j, const trace_entry *a, const trace_entry *b);
