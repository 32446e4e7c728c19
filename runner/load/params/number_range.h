/* Evenly spaced numbers, counted in decimal: 0.1 to 0.3 by 0.1 has three, and its last is 0.3. */
#pragma once

#include "base/error.h"
#include "model/number.h"

/* digits × 10^exponent */
typedef struct {
    wide_integer digits;
    int exponent;
} range_decimal;

typedef struct {
    range_decimal from, step; /* of one exponent */
    bool is_real;             /* unless all three numbers were integers */
} number_range;

/* `to` is included, and `count` sticks at UINT64_MAX. A failure has no place. */
MUST_USE bool number_range_make(number from, number to, number step, number_range *out,
                                uint64_t *count, error *err);

/* `index` is below the count. */
number number_range_at(const number_range *range, uint64_t index);
