/* What the `reduce` stage and an output's `reduce` and `over` read alike. */
#pragma once

#include "load/resolver.h"

/* The reduction that a key's word names. */
reduce_op reduce_op_at(const fields *f, key_id key);

/* Sets a bit for each axis in the list, or all bits if it is NULL. `among` begins the words that
 * say how many there are. */
MUST_USE bool read_reduced_axes(resolver *r, const node *list, uint32_t rank, const char *among,
                                uint32_t *axes);

/* The type in which an output holds the result. */
scalar_type reduction_result_type(reduce_op op, scalar_type source);
