/* Where a job needs the pixels of an image in a plain buffer. clrunner's own kernels take only
 * pointers, so an image that one of them works on is first copied to such a *flat* buffer. */
#pragma once

#include "job/columns.h"

bool job_has_images(const job *j);

/* The stage's next image that needs a flat buffer, from the lowest index at or above `first`; and
 * its BUFFER_* bits. NO_INDEX if there is none. */
uint32_t stage_next_flat_image(const job *j, const job_stage *stage, uint32_t first, uint32_t *use);

bool slot_reads_image(const job *j, const row_slot *slot);
bool output_reads_image(const job *j, const job_output *output);
bool output_needs_flat_image(const job *j, const job_output *output);

/* The flat buffers that all stages and outputs take turns in. */
typedef struct {
    uint32_t count;
    uint64_t each_bytes;
} flat_images;

flat_images job_flat_images(const job *j);
