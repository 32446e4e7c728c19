#include "plan/plan.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#undef fail
#include <cmocka.h>

static const plan_limit DEFAULT = {
    .scope = SCOPE_RAM, .bytes = 800 * MIB, .name = "default budget", .is_default = true};

/* A job of one buffer of 2 GiB, whose driver takes 100 MiB, and 3 GiB to compile. */
static void assert_advises(bool shares_host_memory, plan_limit first, plan_limit second,
                           const char *start, const char *end) {
    job_buffer buffer = {
        .name = "u", .type = {SCALAR_UCHAR, 1}, .shape = {1, {2 * GIB}}, .bytes = 2 * GIB};
    job j = {.name = "j", .buffers = &buffer, .buffer_count = 1};
    device_facts facts = {.memory_bytes = 64 * GIB,
                          .largest_buffer_bytes = 16 * GIB,
                          .shares_host_memory = shares_host_memory};
    plan_request request = {.job = &j,
                            .device = &facts,
                            .limits = (plan_limit[]){first, second},
                            .limit_count = 2,
                            .driver =
                                &(driver_share){.driver_bytes = 100 * MIB, .build_bytes = 3 * GIB}};
    arena a = {0};
    plan p;
    plan_make(&request, &a, &p);
    assert_int_equal(p.verdict, VERDICT_REFUSED);
    assert_string_equal(arena_copy(&a, p.advice, strnlen(p.advice, strlen(start))), start);
    assert_string_equal(p.advice + strlen(p.advice) - strnlen(p.advice, strlen(end)), end);
    arena_free(&a);
}

static plan_limit free_ram(uint64_t bytes) {
    return (plan_limit){.scope = SCOPE_RAM, .bytes = bytes, .name = "free RAM", .passing = true};
}

static void a_default_is_replaced_and_not_raised(void **state) {
    (void)state;
    plan_limit on_device = {
        .scope = SCOPE_DEVICE, .bytes = GIB, .name = "default device budget", .is_default = true};
    assert_advises(true, DEFAULT, free_ram(4 * GIB), "Set a budget of 3 GiB.", "3 GiB.");
    assert_advises(false, DEFAULT, free_ram(4 * GIB), "Set a host budget of 3 GiB.", "3 GiB.");
    assert_advises(false, on_device, free_ram(4 * GIB), "Set a device budget of 2.01 GiB", "%.");
}

static void smaller_buffers_are_no_way_out_for_the_compiler(void **state) {
    (void)state;
    plan_limit ram = {.scope = SCOPE_RAM, .bytes = 2560 * MIB, .name = "the cgroup's limit"};
    assert_advises(true, ram, free_ram(4 * GIB), "Raise the cgroup's limit", "to 3 GiB.");
}

static void a_budget_would_not_help_while_ram_is_taken(void **state) {
    (void)state;
    assert_advises(true, DEFAULT, free_ram(GIB), "Set a budget", "also over free RAM, 1 GiB.");
}

static void the_total_is_offered_only_where_the_build_follows_it(void **state) {
    (void)state;
    plan_limit total = {.scope = SCOPE_TOTAL, .bytes = 2560 * MIB, .name = "budget"};
    plan_limit build = {.scope = SCOPE_BUILD, .bytes = 2560 * MIB, .name = "build budget"};
    assert_advises(true, total, build, "Raise the budget to 3 GiB, or", "build: 3 GiB}`.");
    total.bytes = 8 * GIB;
    assert_advises(true, total, build, "Raise the build budget to 3 GiB.", "3 GiB.");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_default_is_replaced_and_not_raised),
        cmocka_unit_test(smaller_buffers_are_no_way_out_for_the_compiler),
        cmocka_unit_test(a_budget_would_not_help_while_ram_is_taken),
        cmocka_unit_test(the_total_is_offered_only_where_the_build_follows_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
