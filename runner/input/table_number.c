#include "input/table_number.h"

#include "base/checked.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define EXACT_IN_DOUBLE (UINT64_C(1) << 53)

static bool parse_word(const char *text, cell_number *out) {
    const char *word = skip_sign(text);
    if (strcasecmp(word, "nan") == 0 || strcasecmp(word, "nan(ind)") == 0) {
        out->value = real_number(NAN);
    } else if (strcasecmp(word, "inf") == 0 || strcasecmp(word, "infinity") == 0) {
        out->value = real_number(*text == '-' ? -INFINITY : INFINITY);
    } else if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0) {
        out->value = integer_number(strcasecmp(text, "true") == 0);
    } else {
        return false;
    }
    return true;
}

/* Adds digits to `value`, which sticks at UINT64_MAX. Returns how many there were. */
static int64_t take_digits(const char **at, uint64_t *value) {
    const char *start = *at;
    for (; is_digit(**at); ++*at) {
        *value = capped_add(capped_mul(*value, 10), (uint64_t)(**at - '0'));
    }
    return *at - start;
}

static bool take_exponent(const char **at, int64_t *exponent) {
    bool negative = (*at)[1] == '-';
    uint64_t size = 0;
    *at = skip_sign(*at + 1);
    bool has_digits = take_digits(at, &size) > 0;
    *exponent = (int64_t)min_u64(size, INT32_MAX) * (negative ? -1 : 1);
    return has_digits;
}

static double parse_slowly(const char *text) {
    char plain[CELL_TEXT_BYTES];
    size_t length = 0;
    for (; text[length] != '\0'; length++) {
        char c = text[length];
        plain[length] = (char)(c == ',' ? '.' : c > '9' ? 'e' : c);
    }
    plain[length] = '\0';
    return strtod(plain, NULL);
}

/* Where the digits and the power of ten are both exact doubles, one operation rounds rightly. */
static double real_value(const char *text, uint64_t digits, int64_t exponent) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    uint64_t power = (uint64_t)llabs(exponent);
    if (digits > EXACT_IN_DOUBLE || power >= COUNT_OF(powers)) {
        return parse_slowly(text);
    }
    double size = exponent < 0 ? (double)digits / powers[power] : (double)digits * powers[power];
    return *text == '-' ? -size : size;
}

static void set_integer(const char *text, uint64_t digits, cell_number *out) {
    bool negative = *text == '-';
    if (negative ? digits - 1 <= INT64_MAX : digits <= INT64_MAX) { /* -0 is left to be a real */
        out->value = integer_number((int64_t)(negative ? -digits : digits));
        return;
    }
    const char *significant = skip_sign(text) + strspn(skip_sign(text), "0");
    bool is_exact = digits < UINT64_MAX || strcmp(significant, "18446744073709551615") == 0;
    if (!negative && is_exact) {
        out->value = unsigned_number(digits);
        return;
    }
    out->is_huge = digits > 0;
    out->value = real_number(parse_slowly(text));
}

bool cell_number_parse(const char *text, cell_number *out) {
    *out = (cell_number){0};
    const char *at = skip_sign(text);
    uint64_t digits = 0;
    int64_t whole_digits = take_digits(&at, &digits);
    uint64_t whole = digits;
    int64_t decimals = 0;
    bool has_fraction = false;
    if (*at == '.' || *at == ',') {
        out->mark = *at++;
        has_fraction = is_digit(at[strspn(at, "0")]);
        decimals = take_digits(&at, &digits);
    }
    if (whole_digits + decimals == 0) {
        return out->mark == '\0' && parse_word(text, out);
    }
    int64_t exponent = 0;
    bool has_exponent = *at != '\0';
    if (has_exponent
        && (strchr("eEdD", *at) == NULL || !take_exponent(&at, &exponent) || *at != '\0')) {
        return false;
    }
    bool outgrows_double = !has_fraction && whole > EXACT_IN_DOUBLE;
    if ((out->mark == '\0' || outgrows_double) && !has_exponent) {
        set_integer(text, whole, out);
    } else {
        out->value = real_number(real_value(text, digits, exponent - decimals));
    }
    out->may_group = decimals == 3 && whole_digits >= 1 && whole_digits <= 3 && !has_exponent
                     && *skip_sign(text) != '0';
    out->overflows = out->value.is_real && isinf(out->value.real);
    return true;
}
