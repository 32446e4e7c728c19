#include "engine/pace.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define MOST 4096
#define ROOM_BYTES (64 * MIB)

typedef struct {
    pace pace;
    uint64_t now_ns;
    uint64_t resident_bytes;
} trial;

static trial begin(void) {
    trial t = {.resident_bytes = 100 * MIB};
    pace_begin(&t.pace, MOST, ROOM_BYTES, t.resident_bytes, 0);
    return t;
}

static void run(trial *t, int batches, uint64_t command_ns, uint64_t leak_bytes) {
    for (int i = 0; i < batches && !t->pace.outgrown; i++) {
        t->now_ns += t->pace.work * command_ns;
        t->resident_bytes += t->pace.work * leak_bytes;
        pace_observe(&t->pace, t->pace.work, t->now_ns, t->resident_bytes);
    }
}

static void quick_commands_fill_the_batch(void **state) {
    (void)state;
    trial t = begin();
    assert_int_equal(t.pace.work, 1);
    run(&t, 13, 5000, 0);
    assert_int_equal(t.pace.work, MOST);
    assert_false(t.pace.cautious);
}

static void slower_commands_keep_a_batch_near_a_tenth_of_a_second(void **state) {
    (void)state;
    trial t = begin();
    run(&t, 30, 2 * MILLISECOND_NS, 0);
    assert_in_range(t.pace.work, 25, 50);
}

static void nothing_is_queued_behind_a_slow_command(void **state) {
    (void)state;
    trial t = begin();
    run(&t, 5, 3 * SECOND_NS, 0);
    assert_int_equal(t.pace.work, 1);
    assert_true(t.pace.cautious);
}

static void a_leak_is_met_with_room_for_two_more_batches(void **state) {
    (void)state;
    for (uint64_t leak_bytes = 300; leak_bytes < 4 * MIB; leak_bytes *= 3) {
        trial t = begin();
        run(&t, 1000, 5000, leak_bytes);
        assert_true(t.pace.outgrown);
        assert_in_range(t.resident_bytes + 2 * t.pace.work * leak_bytes - 100 * MIB, ROOM_BYTES / 2,
                        ROOM_BYTES);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quick_commands_fill_the_batch),
        cmocka_unit_test(slower_commands_keep_a_batch_near_a_tenth_of_a_second),
        cmocka_unit_test(nothing_is_queued_behind_a_slow_command),
        cmocka_unit_test(a_leak_is_met_with_room_for_two_more_batches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
