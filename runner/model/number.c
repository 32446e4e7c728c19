#include "model/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool number_as_wide(number n, wide_integer *out) {
    if (!n.is_real) {
        *out = number_integer(n);
        return true;
    }
    if (!(n.real >= -0x1p63 && n.real < 0x1p64) || n.real != trunc(n.real)) {
        return false;
    }
    *out = n.real < 0x1p63 ? (wide_integer)(int64_t)n.real : (uint64_t)n.real;
    return true;
}

bool number_as_integer(number n, int64_t *out) {
    wide_integer whole = 0;
    if (!number_as_wide(n, &whole) || whole > INT64_MAX) {
        return false;
    }
    *out = (int64_t)whole;
    return true;
}

number_text number_format(number n) {
    number_text out;
    if (n.is_large) {
        snprintf(out.text, sizeof out.text, "%" PRIu64, (uint64_t)n.integer);
    } else if (!n.is_real) {
        snprintf(out.text, sizeof out.text, "%" PRId64, n.integer);
    } else if (isnan(n.real)) {
        snprintf(out.text, sizeof out.text, "nan");
    } else {
        int length = 0;
        for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
            length = snprintf(out.text, sizeof out.text, "%.*g", digits, n.real);
            if (strtod(out.text, NULL) == n.real) {
                break;
            }
        }
        if (strpbrk(out.text, ".ei") == NULL) {
            snprintf(out.text + length, sizeof out.text - (size_t)length, ".0");
        }
    }
    return out;
}

number number_from_format(const char *text) {
    if (text[strspn(text, "-0123456789")] != '\0') {
        return real_number(strtod(text, NULL));
    }
    return text[0] == '-' ? integer_number(strtoll(text, NULL, 10))
                          : unsigned_number(strtoull(text, NULL, 10));
}
