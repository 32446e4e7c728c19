/* What a worker hands to the store. */
#pragma once

#include "base/common.h"

/* The next bytes of an output: whole scalars, but any part of any number of frames. */
typedef struct {
    uint32_t output;
    const void *bytes;
    uint64_t size_bytes;
    const uint64_t *steps; /* if the output lists steps: those of the frames that begin here */
    uint64_t step_count;
} frame_piece;

/* So many lists of pieces may await the writer. */
#define RESULTS_MAX_PENDING 8

/* Where a run stands between two steps. */
typedef struct {
    uint64_t step;
    bool ended;           /* a `stop` made this step the last */
    uint64_t state_bytes; /* the engine's stream, which the store does not look into */
    bool failed;          /* a `require` failed within this step: it is stored apart */
} checkpoint_mark;

/* Which checkpoints stay. Zeros keep the newest two. Where more are kept, one that is off the job's
 * schedule, as that of a stop is, stays only until the next. */
typedef struct {
    uint64_t count; /* UINT64_MAX for all */
    uint64_t every_steps, every_ns;
} checkpoint_keeping;
