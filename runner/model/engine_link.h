/* What the supervisor and a child tell each other while the child runs. */
#pragma once

#include "base/common.h"

#include <stdatomic.h>

typedef enum {
    PHASE_STARTING, /* opening the device, allocating, loading inputs or a checkpoint */
    PHASE_SETUP,
    PHASE_LOOP,
    PHASE_CHECKPOINT,
    PHASE_FINISH,
} engine_phase;

/* Memory that the supervisor shares with a child; it starts as zeros, and outlives a crash. */
typedef struct {
    /* From the supervisor: end at the next step's end, with a checkpoint. */
    atomic_bool stop;
    /* From the child. */
    _Atomic uint32_t phase;
    _Atomic uint32_t stage;         /* 1 + the id of the one stage on the device; 0 if unknown */
    _Atomic uint64_t first_step;    /* where this worker began */
    _Atomic uint64_t step;          /* steps that the device has completed */
    _Atomic uint64_t enqueued_step; /* no later step is on the device */
    _Atomic uint64_t launches;
    _Atomic uint64_t busy_since_ns;   /* since when the device has had work and finished no batch;
                                         0 while the worker is not waiting for it */
    _Atomic uint64_t checkpoints;     /* written by this worker */
    _Atomic uint64_t checkpoint_step; /* the newest, written or resumed from */
    _Atomic uint64_t checkpoint_ns;   /* clock_now_ns() when the newest was written */
    _Atomic uint32_t variant;         /* in a warm-up, 1 + the variant being launched, or 0 */
    _Atomic uint64_t gpu_bytes;       /* what the GPU holds for it; 0 where nothing tells */
    _Atomic uint64_t unseen_bytes;    /* RAM that a GPU holds for it, outside its resident memory */
    atomic_bool compiling;            /* the driver is, so a crash is the driver's own */
} engine_link;
