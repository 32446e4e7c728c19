/* The first contents of a buffer that come from no file: values, a formula, or random numbers.
 * Each element depends on its index alone, so any range can be made apart from the others. */
#pragma once

#include "job/job.h"

/* Writes `count` elements in the device's layout, on up to `threads` threads. The buffer's start is
 * START_VALUES, START_INIT or START_RANDOM. Fails at the first value that does not fit the type. */
MUST_USE bool contents_make(const job_buffer *buffer, uint64_t first_element, uint64_t count,
                            uint32_t threads, void *out, error *err);
