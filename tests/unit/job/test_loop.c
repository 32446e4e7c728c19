#include "job/loop.h"

#include "job_fixture.h"

#define NAMES                                                                                      \
    "vars: {t: 0, dt: 1}, buffers: {a: {type: int, shape: 4}, b: {type: int, shape: 4}, r: "       \
    "{type: int, shape: 1}}, "
enum { A, B, R };

static const loop_stage *describe(void **state, const char *keys, const loop_launch *launches) {
    return loop_describe(load_job(*state, keys), launches, &((loaded_file *)*state)->arena);
}

static void assert_uses(const loop_stage *stage, uint32_t a, uint32_t b, uint32_t r) {
    uint32_t uses[3] = {0};
    for (uint32_t i = 0; i < stage->buffer_count; i++) {
        assert_int_equal(uses[stage->buffers[i].buffer], 0);
        uses[stage->buffers[i].buffer] = stage->buffers[i].use;
    }
    assert_memory_equal(uses, ((uint32_t[]){a, b, r}), sizeof uses);
}

static void each_kind_tells_what_it_reads_and_writes(void **state) {
    const loop_stage *loop =
        describe(state,
                 NAMES "loop: [{copy: a, to: b}, {swap: [a, b], when: 'a[0]'}, {fill: b, value: "
                       "'r[0] + r[0]'}, {reduce: [a, a], op: dot, to: r}, {set: {t: t + dt * t}}]",
                 NULL);
    assert_uses(&loop[0], BUFFER_READ, BUFFER_WRITTEN, 0);
    assert_uses(&loop[1], BUFFER_SWAPPED | BUFFER_READ_BY_HOST, BUFFER_SWAPPED, 0);
    assert_uses(&loop[2], 0, BUFFER_WRITTEN, BUFFER_READ_BY_HOST);
    assert_uses(&loop[3], BUFFER_READ, 0, BUFFER_WRITTEN);
    assert_uses(&loop[4], 0, 0, 0);
    assert_int_equal(loop[2].uses, EXPR_USES_BUFFER);
}

static void a_kernel_may_touch_every_buffer_until_it_is_bound(void **state) {
    static const char keys[] = NAMES "loop: [{kernel: f, global: a}]";
    enum { BOTH = BUFFER_READ | BUFFER_WRITTEN };
    assert_uses(describe(state, keys, NULL), BOTH, BOTH, BOTH);
    const job_argument found[] = {{.buffer = A, .is_read_only = true}, {.buffer = R}};
    assert_uses(describe(state, keys, &(loop_launch){.arguments = found, .argument_count = 2}),
                BUFFER_READ, 0, BOTH);
}

static void a_repeat_spans_its_stages(void **state) {
    const loop_stage *loop =
        describe(state,
                 NAMES "setup: [{fill: a}], loop: [{repeat: 2, do: [{fill: a}, {repeat: 2, do: "
                       "[{fill: b}]}]}, {fill: r, every: 2}]",
                 NULL);
    const stage_span spans[] = {{0, 1}, {1, 5}, {1, 5}, {1, 5}, {1, 5}, {5, 6}};
    for (uint32_t id = 0; id < COUNT_OF(spans); id++) {
        assert_memory_equal(&loop[id].span, &spans[id], sizeof(stage_span));
        assert_int_equal(loop[id].every_step, id == 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        JOB_TEST(each_kind_tells_what_it_reads_and_writes),
        JOB_TEST(a_kernel_may_touch_every_buffer_until_it_is_bound),
        JOB_TEST(a_repeat_spans_its_stages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
