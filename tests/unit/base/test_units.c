#include "base/units.h"

#include "base/suggest.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void sizes_read_as_people_write_them(void **state) {
    (void)state;
    static const struct {
        const char *written;
        uint64_t bytes;
    } cases[] = {{"4096", 4096},     {"512MiB", 536870912}, {"1.5 GB", 1500000000},
                 {"2g", 2147483648}, {"1kb", 1000},         {"0.1 KiB", 102},
                 {"1_000 B", 1000},  {".5T", 549755813888}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t bytes = 0;
        error err;
        assert_true(parse_size(cases[i].written, &bytes, &err));
        assert_int_equal(bytes, cases[i].bytes);
    }
}

static void bad_sizes_and_durations_are_refused(void **state) {
    (void)state;
    static const char *const sizes[] = {"",        "GiB",         "-1", "1,5 GB",
                                        "1 GiB 2", "9000000 PiB", "1x", "99999999999999999999"};
    static const char *const durations[] = {"", "30", "1h30", "s", "1 year", "999999999 days"};
    uint64_t value = 0;
    error err;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_false(parse_size(sizes[i], &value, &err));
    }
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        assert_false(parse_duration(durations[i], &value, &err));
    }
}

static void durations_add_their_parts(void **state) {
    (void)state;
    uint64_t ns = 0;
    error err;
    assert_true(parse_duration("1h30min", &ns, &err));
    assert_int_equal(ns, 5400 * SECOND_NS);
    assert_string_equal(format_duration(ns).text, "1 h 30 min");
    assert_true(parse_duration("2.5 s 500ms", &ns, &err));
    assert_int_equal(ns, 3 * SECOND_NS);
}

static void a_size_rounded_up_reads_back_as_enough(void **state) {
    (void)state;
    for (uint64_t bytes = 1; bytes < GIB * MIB; bytes += bytes / 37 + 1) {
        uint64_t read = 0;
        error err;
        assert_true(parse_size(format_bytes_up(bytes).text, &read, &err));
        assert_in_range(read, bytes, bytes + bytes / 99);
    }
}

static const char *nearest(const char *word) {
    suggestion s = {.word = word};
    suggestion_offer(&s, "local");
    suggestion_offer(&s, "global");
    suggestion_offer(&s, "u");
    return s.best != NULL ? s.best : "";
}

static void only_a_near_word_is_suggested(void **state) {
    (void)state;
    assert_string_equal(nearest("golbal"), "global");
    assert_string_equal(nearest("LOCAL"), "local");
    assert_string_equal(nearest("v"), "");
    assert_string_equal(nearest("kernel"), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_read_as_people_write_them),
        cmocka_unit_test(bad_sizes_and_durations_are_refused),
        cmocka_unit_test(durations_add_their_parts),
        cmocka_unit_test(a_size_rounded_up_reads_back_as_enough),
        cmocka_unit_test(only_a_near_word_is_suggested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
