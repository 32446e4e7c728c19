/* The header of a version 1 .npy file. Its size does not depend on the count of frames, so the
 * count can be rewritten in place; and it lies within one sector, so that is all or nothing. */
#pragma once

#include "store/layout.h"

typedef struct {
    char bytes[512];
    uint64_t size_bytes; /* 0 for a track that is no .npy file */
} npy_heading;

npy_heading npy_heading_of(const output_spec *output, track which, uint64_t frames);

/* The count of frames that a stored header gives, if it is otherwise that track's. */
MUST_USE bool npy_heading_frames(const npy_heading *stored, const output_spec *output, track which,
                                 uint64_t *frames);
