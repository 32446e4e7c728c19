#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool number_as_integer(number n, int64_t *out) {
    if (!n.is_real) {
        *out = n.integer;
        return true;
    }
    if (!(n.real >= -0x1p63 && n.real < 0x1p63) || n.real != trunc(n.real)) {
        return false;
    }
    *out = (int64_t)n.real;
    return true;
}

number_text number_format(number n) {
    number_text out;
    if (!n.is_real) {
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
