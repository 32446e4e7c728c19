#include "model/element.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static uint16_t as_half(double value) {
    uint16_t bits = 0;
    assert_true(scalar_store(SCALAR_HALF, real_number(value), &bits));
    return bits;
}

/* The constants are IEEE 754's binary16. */
static void halves_round_to_the_nearest_even(void **state) {
    (void)state;
    assert_int_equal(as_half(1), 0x3C00);
    assert_int_equal(as_half(-65504), 0xFBFF);
    assert_int_equal(as_half(0x1p-24), 0x0001);
    for (uint16_t bits = 0; bits < 0x7BFF; bits++) {
        uint16_t next = bits + 1;
        double low = scalar_load(SCALAR_HALF, &bits).real;
        double middle = (low + scalar_load(SCALAR_HALF, &next).real) / 2;
        assert_int_equal(as_half(low), bits);
        assert_int_equal(as_half(middle), bits % 2 == 0 ? bits : next);
        assert_int_equal(as_half(nextafter(middle, INFINITY)), next);
    }
}

static bool fits(scalar_type type, number n) {
    uint64_t bits = 0;
    return scalar_store(type, n, &bits);
}

static void a_value_fits_up_to_its_types_bounds(void **state) {
    (void)state;
    assert_true(fits(SCALAR_CHAR, integer_number(-128)));
    assert_false(fits(SCALAR_CHAR, integer_number(128)));
    assert_true(fits(SCALAR_UINT, real_number(4294967295.0)));
    assert_false(fits(SCALAR_UINT, integer_number(-1)));
    assert_false(fits(SCALAR_INT, real_number(0.5)));
    assert_false(fits(SCALAR_INT, real_number(NAN)));
    assert_false(fits(SCALAR_LONG, real_number(0x1p63)));
    assert_true(fits(SCALAR_ULONG, real_number(0x1p63)));
    assert_false(fits(SCALAR_ULONG, real_number(0x1p64)));
    assert_true(fits(SCALAR_ULONG, unsigned_number(UINT64_MAX)));
    assert_false(fits(SCALAR_LONG, unsigned_number(UINT64_MAX)));
    assert_false(fits(SCALAR_FLOAT, real_number(1e39)));
    assert_true(fits(SCALAR_FLOAT, real_number(INFINITY)));
    assert_false(fits(SCALAR_HALF, real_number(65520)));
}

/* The texts are Python's repr. */
static void numbers_are_written_short_and_exact(void **state) {
    (void)state;
    assert_string_equal(number_format(real_number(0.1)).text, "0.1");
    assert_string_equal(number_format(real_number(0.1 + 0.2)).text, "0.30000000000000004");
    assert_string_equal(number_format(real_number(3)).text, "3.0");
    assert_string_equal(number_format(real_number(1e20)).text, "1e+20");
    assert_string_equal(number_format(real_number(-INFINITY)).text, "-inf");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halves_round_to_the_nearest_even),
        cmocka_unit_test(a_value_fits_up_to_its_types_bounds),
        cmocka_unit_test(numbers_are_written_short_and_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
