/* Scalars of one type as another, many at a time, by the rules of `scalar_store`. */
#pragma once

#include "base/error.h"
#include "model/element.h"

/* Returns `count`, or the index of the first value that does not fit. Neither side need be
 * aligned. */
uint64_t convert_scalars(scalar_type from, const void *in, scalar_type to, void *out,
                         uint64_t count);

bool convert_always_fits(scalar_type from, scalar_type to);

/* Reverses the bytes of each scalar. */
void convert_byte_order(scalar_type type, void *scalars, uint64_t count);

/* Ends a message that has said which value: " is 300, which does not fit a uchar; …". */
void convert_append_misfit(number value, scalar_type to, error *err);
