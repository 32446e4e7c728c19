/* Scan, sort and histogram on the host, the plain way. */
#pragma once

#include "job/job.h"

/* Runs the job's stages of those kinds once, in order, on buffers of scalars. The jobs' sums are
 * whole and fit their types, no key is NaN, and the widths of bins are powers of two. */
void run_array_stages(const job *j, uint8_t *const *buffers, arena *a);
