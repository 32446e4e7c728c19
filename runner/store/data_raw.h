/* Raw bytes say nothing of themselves, so their layout comes from the request. */
#pragma once

#include "store/data.h"
#include "store/data_array.h"

/* The file's scalars to an element. A three-vector has a fourth, unless an output's slice cut it
 * off. */
uint32_t data_raw_lanes(const data_request *request);

/* Fails unless the file's size suits the request. */
MUST_USE bool data_raw_layout(const data_request *request, const data_file *input,
                              array_layout *layout, error *err);
