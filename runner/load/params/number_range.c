#include "load/params/number_range.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A range's numbers stay below this when they are brought to one exponent. */
#define MOST_DIGITS ((wide_integer)1 << 120)

/* A range whose end falls short of a point by less than this share of a step still has it, so that
 * 0 to 2 * pi by pi / 4 does not lose its last point to rounding. */
#define RANGE_SLACK INT64_C(1000000000)

/* The shortest decimal that reads back as the number, which is the one that was written. */
static range_decimal as_decimal(number value) {
    number_text text = number_format(value);
    range_decimal result = {0};
    bool after_point = false;
    const char *at = text.text + (text.text[0] == '-');
    for (; *at != '\0' && *at != 'e'; at++) {
        if (*at == '.') {
            after_point = true;
        } else {
            result.digits = 10 * result.digits + (*at - '0');
            result.exponent -= after_point;
        }
    }
    result.exponent += *at == 'e' ? (int)strtol(at + 1, NULL, 10) : 0;
    result.digits = text.text[0] == '-' ? -result.digits : result.digits;
    return result;
}

static bool lower_exponent(range_decimal *d, int exponent) {
    for (; d->exponent > exponent && d->digits != 0; d->exponent--) {
        if (d->digits > MOST_DIGITS || d->digits < -MOST_DIGITS) {
            return false;
        }
        d->digits *= 10;
    }
    d->exponent = exponent;
    return true;
}

static bool share_exponent(range_decimal three[3]) {
    int lowest = three[2].exponent;
    for (int i = 0; i < 2; i++) {
        lowest = three[i].digits != 0 && three[i].exponent < lowest ? three[i].exponent : lowest;
    }
    return lower_exponent(&three[0], lowest) && lower_exponent(&three[1], lowest)
           && lower_exponent(&three[2], lowest);
}

static bool count_range(const number_range *range, range_decimal to, uint64_t *count, error *err) {
    wide_integer direction = range->step.digits < 0 ? -1 : 1;
    wide_integer span = (to.digits - range->from.digits) * direction;
    wide_integer step = range->step.digits * direction;
    if (step == 0 || span < 0) {
        return fail(err, ERROR_INPUT, "this range never gets from \"from\" to \"to\"; %s",
                    step == 0 ? "its step is 0" : "change the sign of its step");
    }
    wide_integer steps = (span + (range->is_real ? step / RANGE_SLACK : 0)) / step;
    *count = steps < UINT64_MAX ? (uint64_t)steps + 1 : UINT64_MAX;
    return true;
}

bool number_range_make(number from, number to, number step, number_range *out, uint64_t *count,
                       error *err) {
    if (!isfinite(number_as_real(from)) || !isfinite(number_as_real(to))
        || !isfinite(number_as_real(step))) {
        return fail(err, ERROR_INPUT, "a range needs finite numbers");
    }
    range_decimal three[3] = {as_decimal(from), as_decimal(to), as_decimal(step)};
    if (!share_exponent(three)) {
        return fail(err, ERROR_INPUT, "this range's numbers differ by too many powers of ten");
    }
    *out = (number_range){three[0], three[2], from.is_real || to.is_real || step.is_real};
    return count_range(out, three[1], count, err);
}

number number_range_at(const number_range *range, uint64_t index) {
    wide_integer digits = range->from.digits + range->step.digits * index;
    number whole;
    if (!range->is_real && number_from_wide(digits, &whole)) {
        return whole;
    }
    const uint64_t half = UINT64_C(10000000000000000000);
    __uint128_t size = (__uint128_t)(digits < 0 ? -digits : digits);
    char text[64];
    snprintf(text, sizeof text, "%s%" PRIu64 "%019" PRIu64 "e%d", digits < 0 ? "-" : "",
             (uint64_t)(size / half), (uint64_t)(size % half), range->from.exponent);
    return real_number(strtod(text, NULL));
}
