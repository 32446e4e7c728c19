#include "plan/scratch.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { BUFFERS = 40, STAGES = 30, ALIGNMENT_BYTES = 512, LARGEST_BYTES = 20000 };

static uint32_t draw(uint64_t *seed, uint32_t below) {
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(*seed >> 33) % below;
}

/* Buffers of random sizes, each mentioned by two random stages, on a device with small pools. */
static void check_placement(uint64_t seed) {
    job_buffer buffers[BUFFERS];
    job_stage stages[STAGES];
    const job_stage *by_id[STAGES];
    buffer_access used[STAGES][2 * BUFFERS];
    loop_stage loop[STAGES];
    uint32_t lives[BUFFERS][2];
    for (uint32_t id = 0; id < STAGES; id++) {
        stages[id] = (job_stage){.kind = STAGE_KERNEL, .id = id, .section = SECTION_LOOP};
        by_id[id] = &stages[id];
        loop[id] = (loop_stage){.stage = &stages[id], .buffers = used[id], .span = {id, id + 1}};
    }
    for (uint32_t i = 0; i < BUFFERS; i++) {
        buffers[i] = (job_buffer){
            .type = {SCALAR_UCHAR, 1}, .bytes = 1 + draw(&seed, 9000), .start = START_SCRATCH};
        lives[i][0] = draw(&seed, STAGES);
        lives[i][1] = lives[i][0] + draw(&seed, STAGES - lives[i][0]);
        for (int end = 0; end < 2; end++) {
            used[lives[i][end]][loop[lives[i][end]].buffer_count++] =
                (buffer_access){i, BUFFER_READ};
        }
    }
    job j = {.buffers = buffers, .buffer_count = BUFFERS, .stages = by_id, .stage_count = STAGES};
    device_facts facts = {.alignment_bytes = ALIGNMENT_BYTES,
                          .largest_buffer_bytes = LARGEST_BYTES};
    arena a = {0};
    plan_layout layout = {0};
    scratch_place(
        &(plan_request){.job = &j, .device = &facts, .driver = &(driver_share){0}, .loop = loop},
        &a, &layout);
    for (uint32_t i = 0; i < BUFFERS; i++) {
        buffer_home x = layout.homes[i];
        assert_int_equal(x.offset_bytes % ALIGNMENT_BYTES, 0);
        assert_in_range(layout.pool_bytes[x.pool], x.offset_bytes + buffers[i].bytes,
                        LARGEST_BYTES);
        for (uint32_t k = 0; k < i; k++) {
            buffer_home y = layout.homes[k];
            bool together = lives[i][0] <= lives[k][1] && lives[k][0] <= lives[i][1];
            bool overlap = x.pool == y.pool && x.offset_bytes < y.offset_bytes + y.bytes
                           && y.offset_bytes < x.offset_bytes + x.bytes;
            assert_false(together && overlap);
        }
    }
    arena_free(&a);
}

static void buffers_that_live_together_never_overlap(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 300; seed++) {
        check_placement(seed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(buffers_that_live_together_never_overlap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
