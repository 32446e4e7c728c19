/* The record that a faster form was seen to differ from plain launches. It stays until the results
 * are discarded. */
#pragma once

#include "base/file.h"

/* `step` is the last that a form may have run. Durable, and allocates nothing. */
MUST_USE bool form_difference_write(const file *folder, uint64_t step, error *err);

/* False without a record. A damaged one gives INT64_MAX, which vouches for no step. */
bool form_difference_read(const file *folder, uint64_t *step);
