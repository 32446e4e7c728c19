/* An output's `over`: the samples since its last frame are a window, whose accumulators lie on the
 * device. Those of `mean` and `std` are planes of doubles, on any device, and those of `min` and
 * `max` have the samples' type. */
#pragma once

#include "job/job.h"

static inline bool output_has_window(const job_output *output) {
    return output->over.op != REDUCE_NONE;
}

static inline bool window_adds(const job_output *output) {
    return output->over.op == REDUCE_MEAN || output->over.op == REDUCE_STD;
}

/* A sample that is no view of its buffer is made first, in room behind the accumulators. */
static inline bool window_stages_samples(const job_output *output) {
    return output->how.op != REDUCE_NONE || output->how.points != NULL;
}

/* The first step at or after `step` that has a sample; UINT64_MAX without `over`. */
uint64_t window_next_sample(const job_output *output, uint64_t step);

/* Of the accumulators, which checkpoints hold: a multiple of 8. */
uint64_t window_kept_bytes(const job_output *output);

/* With the room for a sample; 0 without `over`. */
uint64_t window_device_bytes(const job_output *output);

/* Where a sample's scalars lie: in the buffer or, if it is staged, in the window's own memory. */
view window_sample_view(const job_output *output);
