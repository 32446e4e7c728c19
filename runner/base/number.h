/* A number on the host: an integer or a double. */
#pragma once

#include "base/common.h"

typedef struct {
    bool is_real;
    union {
        int64_t integer;
        double real;
    };
} number;

typedef struct {
    char text[32];
} number_text;

static inline number integer_number(int64_t value) {
    return (number){.integer = value};
}

static inline number real_number(double value) {
    return (number){.is_real = true, .real = value};
}

static inline double number_as_real(number n) {
    return n.is_real ? n.real : (double)n.integer;
}

static inline bool number_is_true(number n) {
    return n.is_real ? n.real != 0 : n.integer != 0;
}

/* False unless the value is whole and fits. */
MUST_USE bool number_as_integer(number n, int64_t *out);

/* The shortest text that reads back exactly; a real keeps its point: "0.1", "3.0", "1e+20". */
number_text number_format(number n);
