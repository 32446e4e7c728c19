/* Numbers as text, against the C library's own conversions. */
#include "base/hash.h"
#include "output/decimal.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    char text[DECIMAL_MAX_BYTES + 1];
} spelt;

static spelt spell(const decimal_powers *powers, double value) {
    spelt s = {""};
    decimal_put_real(s.text, value, powers);
    return s;
}

static int count_digits(const char *text) {
    const char *first = text + strcspn(text, "123456789");
    const char *end = text + strcspn(text, "e");
    while (end[-1] == '0' || end[-1] == '.') {
        end--;
    }
    return (int)(end - first) - (memchr(first, '.', (size_t)(end - first)) != NULL);
}

static void check_exact_and_shortest(const decimal_powers *powers, double value) {
    if (!isfinite(value) || value == 0) {
        return;
    }
    spelt s = spell(powers, value);
    char fewer[40];
    int digits = count_digits(s.text);
    snprintf(fewer, sizeof fewer, "%.*e", digits - 2, value);
    if (strtod(s.text, NULL) != value || (digits > 1 && strtod(fewer, NULL) == value)) {
        fail_msg("%a is spelt %s", value, s.text);
    }
}

static void reals_are_spelt_as_python_spells_them(void **state) {
    static const struct {
        double value;
        const char *text;
    } cases[] = {
        {0.0, "0.0"},
        {-0.0, "-0.0"},
        {0.1, "0.1"},
        {100, "100.0"},
        {-12.5, "-12.5"},
        {0.0001, "0.0001"},
        {0.00001, "1e-05"},
        {1e15, "1000000000000000.0"},
        {1e16, "1e+16"},
        {1e23, "1e+23"},
        {0.1F, "0.10000000149011612"},
        {5e-324, "5e-324"},
        {-DBL_MIN, "-2.2250738585072014e-308"},
        {DBL_MAX, "1.7976931348623157e+308"},
        {-INFINITY, "-inf"},
        {NAN, "nan"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(spell(*state, cases[i].value).text, cases[i].text);
    }
}

static void every_power_of_two_and_its_neighbours_read_back(void **state) {
    for (int exponent = -1074; exponent < 1024; exponent++) {
        double value = ldexp(1, exponent);
        check_exact_and_shortest(*state, value);
        check_exact_and_shortest(*state, nextafter(value, 0));
        check_exact_and_shortest(*state, nextafter(value, INFINITY));
    }
}

static void random_reals_read_back(void **state) {
    digest random = {0};
    for (int i = 0; i < 50000; i++) {
        random = digest_add_u64(random, 1);
        double wide = 0;
        float narrow = 0;
        memcpy(&wide, &random.low, sizeof wide);
        memcpy(&narrow, &random.high, sizeof narrow);
        check_exact_and_shortest(*state, wide);
        check_exact_and_shortest(*state, narrow);
        check_exact_and_shortest(*state, (double)(random.high >> 44) / 1000);
    }
}

static void integers_reach_both_ends(void **state) {
    (void)state;
    static const int64_t values[] = {0, 7, -7, 10, 99, 100, -1005, INT64_MAX, INT64_MIN};
    char expected[32];
    char text[32];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        snprintf(expected, sizeof expected, "%" PRId64, values[i]);
        *decimal_put_signed(text, values[i]) = '\0';
        assert_string_equal(text, expected);
    }
    *decimal_put_unsigned(text, UINT64_MAX) = '\0';
    assert_string_equal(text, "18446744073709551615");
}

static int set_up(void **state) {
    static decimal_powers powers;
    decimal_powers_compute(&powers);
    *state = &powers;
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_are_spelt_as_python_spells_them),
        cmocka_unit_test(every_power_of_two_and_its_neighbours_read_back),
        cmocka_unit_test(random_reals_read_back),
        cmocka_unit_test(integers_reach_both_ends),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
