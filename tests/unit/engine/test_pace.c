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

#define BLOCKS 3
#define BLOCK_BYTES (4 * MIB)

/* A device that is far quicker than the writer. */
typedef struct {
    disk_pace pace;
    uint64_t now_ns, idle_ns; /* when the writer will be through */
    uint64_t shipped, freed;
    struct {
        uint64_t bytes, shipped_ns, written_ns;
    } blocks[BLOCKS];
} disk_trial;

/* Gives the longest that the writer's queue has been. */
static uint64_t write_blocks(disk_trial *t, int count, uint64_t frame_bytes, uint64_t byte_ns) {
    uint64_t longest_ns = 0;
    for (int i = 0; i < count; i++, t->shipped++) {
        uint64_t in_use = t->pace.cautious ? 1 : BLOCKS;
        for (; t->freed + in_use <= t->shipped; t->freed++) {
            uint64_t at = t->freed % BLOCKS;
            t->now_ns = max_u64(t->now_ns, t->blocks[at].written_ns);
            disk_pace_observe(&t->pace, t->blocks[at].bytes, t->now_ns - t->blocks[at].shipped_ns);
        }
        uint64_t at = t->shipped % BLOCKS;
        t->blocks[at].bytes = min_u64(max_u64(t->pace.block_bytes, frame_bytes), BLOCK_BYTES);
        t->blocks[at].shipped_ns = t->now_ns;
        t->blocks[at].written_ns = t->idle_ns += t->blocks[at].bytes * byte_ns;
        longest_ns = max_u64(longest_ns, t->idle_ns - t->now_ns);
    }
    return longest_ns;
}

static void the_writers_queue_is_short_at_any_speed(void **state) {
    (void)state;
    for (uint64_t byte_ns = 1; byte_ns < 50000; byte_ns += byte_ns / 8 + 1) {
        disk_trial t = {.pace = disk_pace_begin()};
        assert_in_range(write_blocks(&t, 200, 64, byte_ns), 1, 1500 * MILLISECOND_NS);
        assert_true(byte_ns > 20 || t.pace.block_bytes >= BLOCK_BYTES);
    }
}

static void it_is_short_again_once_a_slowdown_has_shown(void **state) {
    (void)state;
    disk_trial t = {.pace = disk_pace_begin()};
    write_blocks(&t, 50, 64, 1);
    assert_true(write_blocks(&t, BLOCKS + 1, 64, 1000) > 10 * SECOND_NS);
    assert_in_range(write_blocks(&t, 200, 64, 1000), 1, 1500 * MILLISECOND_NS);
}

static void nothing_is_queued_behind_a_slow_frame(void **state) {
    (void)state;
    disk_trial t = {.pace = disk_pace_begin()};
    assert_int_equal(write_blocks(&t, 20, MIB, 3000), MIB * 3000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quick_commands_fill_the_batch),
        cmocka_unit_test(slower_commands_keep_a_batch_near_a_tenth_of_a_second),
        cmocka_unit_test(nothing_is_queued_behind_a_slow_command),
        cmocka_unit_test(a_leak_is_met_with_room_for_two_more_batches),
        cmocka_unit_test(the_writers_queue_is_short_at_any_speed),
        cmocka_unit_test(it_is_short_again_once_a_slowdown_has_shown),
        cmocka_unit_test(nothing_is_queued_behind_a_slow_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
