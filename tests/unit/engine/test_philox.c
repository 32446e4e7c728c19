#include "engine/philox.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const philox_block zeros = {{0}};
static const philox_block ones = {{UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX}};

static void assert_block(philox_block got, philox_block expected) {
    assert_memory_equal(&got, &expected, sizeof got);
}

/* The answers that the authors publish with Random123. */
static void known_answers(void **state) {
    (void)state;
    philox_block pi = {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}};
    assert_block(philox(zeros, 0),
                 (philox_block){{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}});
    assert_block(philox(ones, UINT64_MAX),
                 (philox_block){{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}});
    assert_block(philox(pi, 0x299f31d0a4093822),
                 (philox_block){{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}});
}

static void extreme_blocks_stay_in_range(void **state) {
    (void)state;
    assert_true(philox_uniform(zeros) == 0);
    assert_true(philox_uniform(ones) == 1 - 0x1p-53);
    assert_int_equal(philox_integer(zeros, 5), 0);
    assert_int_equal(philox_integer(ones, 5), 5);
    assert_int_equal(philox_integer(ones, UINT64_MAX), UINT64_MAX);
    assert_true(philox_normal(zeros) == 0);
    assert_true(fabs(philox_normal(ones) - sqrt(106 * M_LN2)) < 1e-14);
}

static void the_series_agree_with_the_maths_library(void **state) {
    (void)state;
    for (uint32_t i = 0; i < 100000; i++) {
        philox_block block = philox((philox_block){{i}}, 7);
        double turn = philox_uniform((philox_block){{block.word[2], block.word[3]}}) - 0.5;
        double expected = sqrt(-2 * log(1 - philox_uniform(block))) * sin(M_PI * turn);
        assert_true(fabs(philox_normal(block) - expected) <= 2e-15 * fabs(expected));
    }
}

static void runs_equal_single_blocks(void **state) {
    (void)state;
    philox_run run = {.key = UINT64_MAX - 5, .first = UINT32_MAX - 101, .count = 255};
    double uniforms[255], normals[255];
    uint64_t integers[255];
    philox_uniforms(run, uniforms);
    philox_normals(run, normals);
    philox_integers(run, 999, integers);
    for (uint32_t i = 0; i < run.count; i++) {
        uint64_t at = run.first + i;
        philox_block block = philox((philox_block){{(uint32_t)at, (uint32_t)(at >> 32)}}, run.key);
        assert_true(uniforms[i] == philox_uniform(block) && normals[i] == philox_normal(block));
        assert_int_equal(integers[i], philox_integer(block, 999));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_equal_single_blocks),
        cmocka_unit_test(known_answers),
        cmocka_unit_test(extreme_blocks_stay_in_range),
        cmocka_unit_test(the_series_agree_with_the_maths_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
