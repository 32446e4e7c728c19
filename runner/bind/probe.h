/* Asks the compiler what no driver tells, by kernels that are appended to the source. */
#pragma once

#include "base/text.h"
#include "source/source.h"

/* A probe kernel is `PROBE_KERNEL "N" PROBE_PARAMETERS`, with N from 0. */
#define PROBE_KERNEL "__kernel void clrunner_probe_"
#define PROBE_PARAMETERS "(__global ulong *clrunner_answer)"

typedef struct {
    const program_source *source;
    device *device;
    const logger *log;
    arena *arena;
} prober;

/* Runs each kernel as one work-item, in turn, on one buffer of `size_bytes`, which `out` then
 * holds. `out` is NULL if the compiler rejects the text. */
MUST_USE bool probe_run(const prober *p, const text *appended, uint32_t kernel_count,
                        uint64_t size_bytes, const void **out, error *err);
