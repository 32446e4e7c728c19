/* The frames that an .npy output shows to a reader just now, and their steps. */
#pragma once

#include "store/file_names.h"

#define NO_STEP UINT64_MAX

typedef struct {
    const output_spec *spec;
    uint64_t header_bytes, steps_header_bytes;
    uint64_t count; /* a single array is one frame, at step 0 */
    file_name steps_name;
    file steps;
    uint64_t cursor; /* where the last search ended */
} shown_frames;

/* A file that cannot be read shows none. */
void shown_frames_open(shown_frames *frames, const file *folder, const output_spec *spec);
void shown_frames_close(shown_frames *frames);

/* NO_STEP for an index that there is not. */
uint64_t shown_frames_step(const shown_frames *frames, uint64_t index);

/* How many are at or before this step. Quick for steps that rise from call to call. */
uint64_t shown_frames_up_to(shown_frames *frames, uint64_t step);
