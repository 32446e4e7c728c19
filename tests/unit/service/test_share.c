#include "service/share.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static machine_limits one_limit(limit_scope scope, uint64_t bytes) {
    return (machine_limits){.limits = {{.scope = scope, .bytes = bytes}}, .count = 1};
}

static void each_limit_counts_its_own_part(void **state) {
    (void)state;
    footprint on_gpu = {.host_bytes = 10, .device_bytes = 200, .disk_bytes = 4000};
    footprint on_cpu = {.host_bytes = 20, .device_bytes = 100, .shared_bytes = 100};
    footprint both = footprint_add(on_gpu, on_cpu);
    static const struct {
        limit_scope scope;
        uint64_t taken_bytes;
        bool bounds_growth;
    } cases[] = {{SCOPE_TOTAL, 330, true},
                 {SCOPE_DEVICE, 300, false},
                 {SCOPE_HOST, 30, true},
                 {SCOPE_RAM, 130, true},
                 {SCOPE_DISK, 4000, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t spare_bytes = 0;
        machine_limits tight = one_limit(cases[i].scope, cases[i].taken_bytes - 1);
        assert_false(share_fits(&tight, both, &spare_bytes));
        machine_limits loose = one_limit(cases[i].scope, cases[i].taken_bytes + 7);
        assert_true(share_fits(&loose, both, &spare_bytes));
        assert_int_equal(spare_bytes, cases[i].bounds_growth ? 7 : UINT64_MAX);
    }
}

static void growth_never_costs_a_like_job_its_place(void **state) {
    (void)state;
    footprint own = {.host_bytes = 100 * MIB};
    for (uint64_t budget_bytes = 100 * MIB; budget_bytes < 2 * GIB; budget_bytes += 13 * MIB) {
        for (uint32_t slots = 1; slots <= 8; slots++) {
            uint64_t left_bytes = budget_bytes;
            uint32_t started = 0;
            while (started < slots && left_bytes >= own.host_bytes) {
                left_bytes -= own.host_bytes;
                uint64_t growth_bytes = share_growth_bytes(left_bytes, own, slots - ++started);
                assert_true(growth_bytes <= left_bytes);
                left_bytes -= growth_bytes;
            }
            assert_int_equal(started, min_u64(slots, budget_bytes / own.host_bytes));
        }
    }
}

static void growth_takes_what_is_spare_but_not_the_machine(void **state) {
    (void)state;
    footprint own = {.host_bytes = 100 * MIB};
    assert_int_equal(share_growth_bytes(30 * MIB, own, 0), 30 * MIB);
    assert_int_equal(share_growth_bytes(130 * MIB, own, 3), 15 * MIB);
    assert_true(share_growth_bytes(UINT64_MAX, own, 0) < GIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_limit_counts_its_own_part),
        cmocka_unit_test(growth_never_costs_a_like_job_its_place),
        cmocka_unit_test(growth_takes_what_is_spare_but_not_the_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
