/* Reads the first release's checkpoints, whose job is tests/stopped/format-1/jobs.yaml. */
#include "store/states/stored_state.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <string.h>

#define FOLDER FOLDER_AT(SOURCE_FOLDER "/tests/stopped/format-1/stored/j")

static void kept_steps_are_listed(void **unused) {
    (void)unused;
    arena a = {0};
    kept_states kept;
    stored_state s;
    error err;
    assert_true(stored_state_list(FOLDER, &a, &kept, &err));
    assert_int_equal(kept.count, 2);
    assert_int_equal(kept.items[0].step, 23);
    assert_int_equal(kept.items[1].step, 46);
    assert_false(stored_state_open(FOLDER, 24, &a, &s, &err));
    assert_non_null(strstr(err.message, "23, 46."));
    arena_free(&a);
}

static void a_state_is_described_and_read(void **unused) {
    (void)unused;
    arena a = {0};
    const file *folder = FOLDER;
    stored_state s;
    error err;
    assert_true(stored_state_open(folder, STATE_NEWEST, &a, &s, &err));
    assert_int_equal(s.head.mark.step, 46);
    assert_int_equal(s.contents.buffer_count, 5);
    assert_null(state_find_buffer(&s.contents, "spare"));
    assert_false(state_find_var(&s.contents, "t")->value.is_real);
    assert_float_equal(number_as_real(state_find_var(&s.contents, "clock")->value), 4.6, 1e-6);
    assert_int_equal(s.contents.read_count, 1);
    assert_string_equal(s.contents.reads[0].buffer, "piece");
    assert_int_equal(s.contents.reads[0].stage, 1);

    /* The output "chosen" has w[1::2, 3] at steps 1 and 46. */
    const state_buffer *w = state_find_buffer(&s.contents, "w");
    assert_string_equal(array_name(w->type, &w->shape).text, "uint[6, 8]");
    uint32_t values[6][8];
    char *chosen = NULL;
    assert_true(stored_state_read(&s, w, 0, values, sizeof values, &err));
    assert_true(stored_state_check(&s, &err));
    assert_true(file_read_all_in(folder, "chosen.npy", MIB, &a, &chosen, NULL, &err));
    uint32_t column[] = {values[1][3], values[3][3], values[5][3]};
    assert_memory_equal(strchr(chosen + 10, '\n') + 1 + sizeof column, column, sizeof column);

    s.checksum ^= 1;
    assert_false(stored_state_check(&s, &err));
    stored_state_close(&s);
    arena_free(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(kept_steps_are_listed),
                                       cmocka_unit_test(a_state_is_described_and_read)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
