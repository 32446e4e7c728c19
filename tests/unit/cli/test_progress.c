/* The rate, and the lines of the progress bar. */
#include "cli/display.h"
#include "cli/progress_bar.h"
#include "report/rate_meter.h"

#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#undef fail
#include <cmocka.h>

/* Samples every 100 ms for some seconds, while a step takes `step_ms`. */
static void advance(status_meter *meter, job_status *status, uint64_t *now_ms, uint64_t seconds,
                    uint64_t step_ms) {
    for (uint64_t ms = 1; ms <= seconds * 1000; ms++) {
        status->step += ms % step_ms == 0;
        if (++*now_ms % 100 == 0) {
            status_measure(meter, *now_ms * MILLISECOND_NS, status);
        }
    }
}

static void the_rate_ignores_the_start_and_follows_a_change(void **state) {
    (void)state;
    status_meter meter = {0};
    job_status status = {.step = 5000, .steps = 6000};
    uint64_t now_ms = 0;
    advance(&meter, &status, &now_ms, 3, UINT64_MAX);
    assert_true(status.steps_per_second == 0);
    advance(&meter, &status, &now_ms, 2, 10);
    assert_float_equal(status.steps_per_second, 100, 0.01);
    assert_in_range(status.left_ns / MILLISECOND_NS, 7990, 8010);
    advance(&meter, &status, &now_ms, 60, 50);
    assert_float_equal(status.steps_per_second, 20, 0.2);
}

static void slow_steps_have_a_steady_rate(void **state) {
    (void)state;
    status_meter meter = {0};
    job_status status = {.steps = INT64_MAX};
    uint64_t now_ms = 0;
    advance(&meter, &status, &now_ms, 150, 40000);
    assert_float_equal(status.steps_per_second, 0.025, 1e-6);
    assert_true(status.left_ns >= INT64_MAX);
}

static void lines_fit_every_width(void **state) {
    (void)state;
    const job_status jobs[] = {
        {.name = "heat/alpha=0.125,n=1024,\x1b[2J\n",
         .step = 999999,
         .steps = 1000000,
         .steps_per_second = 1234,
         .left_ns = SECOND_NS,
         .memory_bytes = GIB,
         .budget_bytes = 2 * GIB},
        {.name = "\u71b1\u4f1d\u5c0e\u306e\u8a08\u7b97\u71b1\u4f1d\u5c0e", .activity = "building"},
        {.name = "e\u0301",
         .step = 1,
         .steps = INT64_MAX,
         .steps_per_second = 1e-5,
         .left_ns = INT64_MAX},
    };
    for (uint32_t columns = 1; columns < 250; columns++) {
        arena a = {0};
        progress_style style = {.columns = columns, .has_unicode = columns % 2 == 0};
        const char *const *lines = progress_lines(jobs, COUNT_OF(jobs), style, &a);
        for (size_t i = 0; i < COUNT_OF(jobs); i++) {
            assert_in_range(display_width(lines[i]), 0, columns);
            assert_int_equal(display_width(lines[i]), display_width(lines[0]));
            assert_null(strpbrk(lines[i], "\x1b\n"));
        }
        assert_true(columns < 5 || strstr(lines[0], " 99%") != NULL);
        arena_free(&a);
    }
    assert_int_equal(display_width(jobs[1].name), 18);
    assert_int_equal(display_width(jobs[2].name), 1);
}

static void cut_names_still_differ(void **state) {
    (void)state;
    const job_status jobs[] = {{.name = "lid-driven-cavity/reynolds=100,lid=0.1,n=1024"},
                               {.name = "lid-driven-cavity/reynolds=100,lid=0.2,n=1024"}};
    arena a = {0};
    const char *const *lines = progress_lines(jobs, 2, (progress_style){.columns = 79}, &a);
    assert_non_null(strstr(lines[0], "lid=0.1"));
    assert_non_null(strstr(lines[1], "lid=0.2"));
    arena_free(&a);
}

int main(void) {
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rate_ignores_the_start_and_follows_a_change),
        cmocka_unit_test(slow_steps_have_a_steady_rate),
        cmocka_unit_test(lines_fit_every_width),
        cmocka_unit_test(cut_names_still_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
