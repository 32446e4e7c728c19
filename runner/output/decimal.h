/* Numbers as text, fast enough for tables of millions. A real gets the fewest digits that read back
 * as the same double, by Raffaello Giulietti's Schubfach method, and is spelt as Python spells it.
 * The C library has no such conversion, and searching with printf and strtod is many times slower.
 */
#pragma once

#include "model/number.h"

/* The most that one number takes. No call writes a NUL. */
#define DECIMAL_MAX_BYTES 24

enum { DECIMAL_LEAST_POWER = -292, DECIMAL_GREATEST_POWER = 324 };

/* The leading 128 bits of each power of ten, rounded up. */
typedef struct {
    struct {
        uint64_t high, low;
    } of[DECIMAL_GREATEST_POWER - DECIMAL_LEAST_POWER + 1];
} decimal_powers;

void decimal_powers_compute(decimal_powers *powers);

/* Each returns the end of what it wrote. */
char *decimal_put_unsigned(char *out, uint64_t value);
char *decimal_put_signed(char *out, int64_t value);
char *decimal_put_real(char *out, double value, const decimal_powers *powers);

/* A float is written as the double that it equals, so that a reader need not know its type. */
static inline char *decimal_put_number(char *out, number n, const decimal_powers *powers) {
    if (n.is_real) {
        return decimal_put_real(out, n.real, powers);
    }
    return n.is_large ? decimal_put_unsigned(out, (uint64_t)n.integer)
                      : decimal_put_signed(out, n.integer);
}
