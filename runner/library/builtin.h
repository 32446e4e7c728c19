/* The runner's own kernels, which cut slices, reduce and gather samples on the device. They are a
 * program of their own, so no user's macro or option touches them. Each launch has a `local` that
 * depends on the extract alone, so `builtins_warm` meets every variant that a run will. */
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
    device_memory *other; /* for REDUCE_DOT; with `points`, their table */
    device_memory *workspace;
    uint64_t first, count; /* which of the results */
    device_memory *to;
    uint64_t to_offset_bytes; /* a multiple of the result's size */
} extract_order;

/* Enqueues a plain copy where that will do, otherwise kernels. Allocates nothing. */
MUST_USE bool builtins_extract(builtins *b, const extract_order *order, error *err);

/* An output with `over`. */
typedef struct {
    const job_output *output;
    device_memory *window;
    uint64_t samples; /* since the last frame, one that is being taken included */
} window_order;

/* `from` holds the scalars of `window_sample_view`. */
MUST_USE bool builtins_sample(builtins *b, const window_order *order, device_memory *from,
                              error *err);

/* Makes the results that `part` names, where it says. */
MUST_USE bool builtins_window_frame(builtins *b, const window_order *order,
                                    const extract_order *part, error *err);

/* What a slot of a row of `columns` is filled with. */
typedef struct {
    device_memory *memory; /* NULL for the word itself */
    uint32_t size_bytes;
    uint64_t word; /* or the offset in bytes */
} slot_source;

#define BUILTIN_ROW_SLOTS 16

/* Fills so many slots at most, from the one at `to_index` on. Four buffers take one launch. */
MUST_USE bool builtins_fill_slots(builtins *b, const slot_source *sources, uint32_t count,
                                  device_memory *to, uint64_t to_index, error *err);
