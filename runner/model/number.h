/* A number on the host: a double, or an integer that a long or a ulong can hold. */
#pragma once

#include "base/common.h"

typedef struct {
    bool is_real;
    bool is_large; /* an integer above INT64_MAX; `integer` then has its bits as a ulong */
    union {
        int64_t integer;
        double real;
    };
} number;

/* Holds any integer of a `number`, and the sum of two. */
typedef __int128_t wide_integer;

typedef struct {
    char text[32];
} number_text;

static inline number integer_number(int64_t value) {
    return (number){.integer = value};
}

static inline number unsigned_number(uint64_t value) {
    return (number){.is_large = value > INT64_MAX, .integer = (int64_t)value};
}

static inline number real_number(double value) {
    return (number){.is_real = true, .real = value};
}

/* False where neither a long nor a ulong can hold the value. */
static inline MUST_USE bool number_from_wide(wide_integer value, number *out) {
    *out = value < 0 ? integer_number((int64_t)value) : unsigned_number((uint64_t)value);
    return value >= INT64_MIN && value <= UINT64_MAX;
}

/* Of a number that is not real. */
static inline wide_integer number_integer(number n) {
    return n.is_large ? (wide_integer)(uint64_t)n.integer : n.integer;
}

static inline double number_as_real(number n) {
    if (n.is_real) {
        return n.real;
    }
    return n.is_large ? (double)(uint64_t)n.integer : (double)n.integer;
}

static inline bool number_is_true(number n) {
    return n.is_real ? n.real != 0 : n.integer != 0;
}

/* False unless the value is whole, and a long or a ulong can hold it. */
MUST_USE bool number_as_wide(number n, wide_integer *out);

/* False unless the value is whole, and a long can hold it. */
MUST_USE bool number_as_integer(number n, int64_t *out);

/* The shortest text that reads back exactly; a real keeps its point: "0.1", "3.0", "1e+20". */
number_text number_format(number n);

/* Reads back what `number_format` wrote. */
number number_from_format(const char *text);
