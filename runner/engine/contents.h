/* The first contents of a buffer that come from no file: values, a formula, or random numbers.
 * Each element depends on its index alone, so any range can be made apart from the others. */
#pragma once

#include "job/job.h"

/* Writes `count` elements in the device's layout, without allocating. The buffer's start is
 * START_VALUES, START_INIT or START_RANDOM. Fails where a value does not fit the type. */
MUST_USE bool contents_make(const job_buffer *buffer, uint64_t first_element, uint64_t count,
                            void *out, error *err);
