#include "output/decimal.h"

#include <math.h>
#include <string.h>

__extension__ typedef unsigned __int128 wide;

/* Powers of ten ------------------------------------------------------------------------------ */
/* They have the same leading bits as the powers of five. 896 bits hold 5^324, and leave more than
 * 128 after a division by 5^292. */

enum { LIMBS = 14 };

typedef struct {
    uint64_t limb[LIMBS]; /* the lowest first */
} big_number;

static void multiply_by_five(big_number *n) {
    wide carry = 0;
    for (int i = 0; i < LIMBS; i++) {
        carry += (wide)n->limb[i] * 5;
        n->limb[i] = (uint64_t)carry;
        carry >>= 64;
    }
}

static void divide_by_five(big_number *n) {
    wide rest = 0;
    for (int i = LIMBS - 1; i >= 0; i--) {
        rest = rest << 64 | n->limb[i];
        n->limb[i] = (uint64_t)(rest / 5);
        rest %= 5;
    }
}

/* An odd number of more than 128 bits always loses some, and a quotient here is never exact. */
static void keep_leading_bits(decimal_powers *powers, int power, const big_number *n) {
    int top = LIMBS - 1;
    while (n->limb[top] == 0) {
        top--;
    }
    int shift = __builtin_clzll(n->limb[top]);
    wide bits = ((wide)n->limb[top] << 64 | (top >= 1 ? n->limb[top - 1] : 0)) << shift;
    if (top >= 2) {
        bits += (((wide)n->limb[top - 2] << shift) >> 64) + 1;
    }
    powers->of[power - DECIMAL_LEAST_POWER].high = (uint64_t)(bits >> 64);
    powers->of[power - DECIMAL_LEAST_POWER].low = (uint64_t)bits;
}

void decimal_powers_compute(decimal_powers *powers) {
    big_number rising = {.limb[0] = 1};
    for (int power = 0; power <= DECIMAL_GREATEST_POWER; power++) {
        keep_leading_bits(powers, power, &rising);
        multiply_by_five(&rising);
    }
    big_number falling = {.limb[LIMBS - 1] = UINT64_C(1) << 63};
    for (int power = -1; power >= DECIMAL_LEAST_POWER; power--) {
        divide_by_five(&falling);
        keep_leading_bits(powers, power, &falling);
    }
}

/* The shortest digits ------------------------------------------------------------------------ */

/* digits * 10^exponent */
typedef struct {
    uint64_t digits;
    int exponent;
} decimal;

/* The product's whole part, made odd if it had a fraction. */
static uint64_t scale(const decimal_powers *powers, int power, uint64_t value) {
    wide low = (wide)powers->of[power - DECIMAL_LEAST_POWER].low * value;
    wide product = (wide)powers->of[power - DECIMAL_LEAST_POWER].high * value + (low >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* Scales the value, and the ends of the interval that rounds to it, so that the interval holds at
 * least one whole number and at most one multiple of ten. All three count quarters. */
static decimal shortest(uint64_t bits, const decimal_powers *powers) {
    enum { FRACTION_BITS = 52, BIAS = 1075 };
    uint64_t fraction = bits & ((UINT64_C(1) << FRACTION_BITS) - 1);
    int biased = (int)(bits >> FRACTION_BITS);
    uint64_t significand = biased > 0 ? fraction | UINT64_C(1) << FRACTION_BITS : fraction;
    int twos = (biased > 0 ? biased : 1) - BIAS;
    bool is_lopsided = fraction == 0 && biased > 1;

    /* In fixed point: log10(2), log10(4/3) and log2(10). */
    int tens = (twos * 1262611 - (is_lopsided ? 524031 : 0)) >> 22;
    int shift = twos + ((-tens * 1741647) >> 19) + 1;
    uint64_t open_end = significand & 1;
    uint64_t middle = scale(powers, -tens, (4 * significand) << shift);
    uint64_t low = scale(powers, -tens, (4 * significand - 2 + is_lopsided) << shift) + open_end;
    uint64_t high = scale(powers, -tens, (4 * significand + 2) << shift) - open_end;

    uint64_t whole = middle / 4;
    uint64_t fewer = whole / 10;
    bool below_fits = low <= 40 * fewer;
    bool above_fits = 40 * fewer + 40 <= high;
    if (whole >= 10 && below_fits != above_fits) {
        return (decimal){fewer + above_fits, tens + 1};
    }
    below_fits = low <= 4 * whole;
    above_fits = 4 * whole + 4 <= high;
    if (below_fits != above_fits) {
        return (decimal){whole + above_fits, tens};
    }
    uint64_t halfway = 4 * whole + 2;
    return (decimal){whole + (middle > halfway || (middle == halfway && whole % 2 == 1)), tens};
}

/* Spelling ----------------------------------------------------------------------------------- */

static char *put_bytes(char *out, const char *bytes, int count) {
    return mempcpy(out, bytes, (size_t)count);
}

static char *put_zeros(char *out, int count) {
    return (char *)memset(out, '0', (size_t)count) + count;
}

char *decimal_put_unsigned(char *out, uint64_t value) {
    char digits[20];
    int first = sizeof digits;
    do {
        uint32_t pair = (uint32_t)(value % 100);
        digits[--first] = (char)('0' + pair % 10);
        digits[--first] = (char)('0' + pair / 10);
        value /= 100;
    } while (value > 0);
    first += digits[first] == '0';
    return put_bytes(out, digits + first, (int)sizeof digits - first);
}

char *decimal_put_signed(char *out, int64_t value) {
    if (value >= 0) {
        return decimal_put_unsigned(out, (uint64_t)value);
    }
    *out = '-';
    return decimal_put_unsigned(out + 1, -(uint64_t)value);
}

static char *put_scientific(char *out, const char *digits, int count, int exponent) {
    *out++ = digits[0];
    if (count > 1) {
        *out++ = '.';
        out = put_bytes(out, digits + 1, count - 1);
    }
    out = put_bytes(out, exponent < 0 ? "e-" : "e+", 2);
    int size = exponent < 0 ? -exponent : exponent;
    return decimal_put_unsigned(put_zeros(out, size < 10), (uint64_t)size);
}

static char *put_decimal(char *out, decimal d) {
    char digits[DECIMAL_MAX_BYTES];
    int count = (int)(decimal_put_unsigned(digits, d.digits) - digits);
    int before_point = count + d.exponent;
    while (count > 1 && digits[count - 1] == '0') {
        count--;
    }
    if (before_point < -3 || before_point > 16) {
        return put_scientific(out, digits, count, before_point - 1);
    }
    if (before_point <= 0) {
        return put_bytes(put_zeros(put_bytes(out, "0.", 2), -before_point), digits, count);
    }
    if (before_point >= count) {
        return put_bytes(put_zeros(put_bytes(out, digits, count), before_point - count), ".0", 2);
    }
    out = put_bytes(put_bytes(out, digits, before_point), ".", 1);
    return put_bytes(out, digits + before_point, count - before_point);
}

char *decimal_put_real(char *out, double value, const decimal_powers *powers) {
    if (isnan(value)) {
        return put_bytes(out, "nan", 3);
    }
    if (signbit(value)) {
        *out++ = '-';
        value = -value;
    }
    if (isinf(value) || value == 0) {
        return put_bytes(out, value == 0 ? "0.0" : "inf", 3);
    }
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return put_decimal(out, shortest(bits, powers));
}
