/* The runner's own kernels, which cut slices and reduce on the device. They are a program of their
 * own, so no user's macro or option touches them. Each launch has a `local` that depends on the
 * extract alone, so `builtins_warm` meets every variant that a run will. */
#pragma once

#include "base/hash.h"
#include "device/device.h"
#include "job/job.h"

typedef struct builtins builtins;

/* The device memory that the job's reductions share; 0 if it needs none. */
uint64_t builtins_workspace_bytes(const job *j);

/* Equal for jobs that build and launch the same variants. */
digest builtins_key(const job *j, const device_facts *facts);

/* Refuses a job with a reduction that the device cannot do. */
MUST_USE bool builtins_check(const job *j, const device_facts *facts, error *err);

/* Builds what the job's outputs and `reduce` stages need, which may be nothing. */
MUST_USE bool builtins_open(const job *j, device *d, arena *a, builtins **out, error *err);

/* Launches every variant once, on small memory of its own. */
MUST_USE bool builtins_warm(builtins *b, error *err);

typedef struct {
    const extract *how; /* one of the job's own */
    device_memory *from;
    device_memory *other; /* for REDUCE_DOT */
    device_memory *workspace;
    uint64_t first, count; /* which of the results */
    device_memory *to;
    uint64_t to_offset_bytes; /* a multiple of the result's size */
} extract_order;

/* Enqueues a plain copy where that will do, otherwise kernels. Allocates nothing. */
MUST_USE bool builtins_extract(builtins *b, const extract_order *order, error *err);
