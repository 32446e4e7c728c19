/* A job's `fft` stages. Each becomes a few moves: one of VkFFT's passes for each axis, with our own
 * kernel around it where a real axis is too long or not the innermost. */
#pragma once

#include "base/hash.h"
#include "device/device.h"
#include "job/job.h"
#include "model/fft_memory.h"

typedef struct ffts ffts;

/* Adds all that decides the kernels and their memory. */
digest ffts_add_to_key(digest key, const job *j);

/* Builds what the stages need, which may be nothing. ERROR_REFUSED if the device cannot do one. */
MUST_USE bool ffts_open(const job *j, device *d, arena *a, ffts **out, error *err);

/* What `ffts_allocate` takes. */
fft_memory ffts_memory(const ffts *f);

/* Launches every kernel once, on memory of its own, and releases all the device's memory. */
MUST_USE bool ffts_warm(ffts *f, error *err);

MUST_USE bool ffts_allocate(ffts *f, error *err);
MUST_USE bool ffts_fill_tables(ffts *f, error *err);

/* Runs each of the stage's new passes on a signal whose spectrum is known, and fails with
 * ERROR_REFUSED if it is wrong. `memory` is by buffer. The stage's must hold zeros, and do so again
 * afterwards. */
MUST_USE bool ffts_try(ffts *f, const job_stage *stage, device_memory *const *memory, error *err);

/* Enqueues a stage. Allocates nothing. */
MUST_USE bool ffts_run(ffts *f, const job_stage *stage, device_memory *const *memory, error *err);
