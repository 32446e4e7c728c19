/* Arithmetic on sizes. `checked_*` report an overflow; `capped_*` stick at UINT64_MAX, which no
 * limit admits, so a sum that overflowed is refused and never wraps to something small. */
#pragma once

#include "base/common.h"

static inline MUST_USE bool checked_mul(uint64_t a, uint64_t b, uint64_t *out) {
    return !__builtin_mul_overflow(a, b, out);
}

static inline uint64_t capped_add(uint64_t a, uint64_t b) {
    uint64_t sum = 0;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

static inline uint64_t capped_mul(uint64_t a, uint64_t b) {
    uint64_t product = 0;
    return checked_mul(a, b, &product) ? product : UINT64_MAX;
}

/* a - b, or 0 where b is larger. */
static inline uint64_t capped_sub(uint64_t a, uint64_t b) {
    return a > b ? a - b : 0;
}

/* The position that an index names among `length` items; a negative one counts from the end. False
 * if there is none. */
static inline MUST_USE bool checked_index(int64_t index, uint64_t length, uint64_t *position) {
    *position = (uint64_t)index + (index < 0 ? length : 0);
    return *position < length;
}

static inline uint64_t divide_up(uint64_t value, uint64_t unit) {
    return value / unit + (value % unit != 0);
}

static inline uint64_t round_up(uint64_t value, uint64_t unit) {
    return capped_mul(divide_up(value, unit), unit);
}

static inline uint64_t round_down(uint64_t value, uint64_t unit) {
    return value - value % unit;
}
