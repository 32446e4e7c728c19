/* The machine's limits, from mock trees of /proc and /sys. */
#include "base/file.h"
#include "supervisor/machine_limits.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#undef fail
#include <cmocka.h>

typedef struct {
    arena arena;
    char root[32];
} tree;

static void put(const tree *t, const char *name, const char *contents) {
    path_text path = path_format("%s%s", t->root, name);
    error err;
    assert_true(file_make_folders(path_parent(path.text).text, &err));
    assert_true(file_replace(path.text, contents, strlen(contents), FILE_QUICK, &err));
}

static int plant(void **state) {
    tree *t = calloc(1, sizeof *t);
    *state = t;
    snprintf(t->root, sizeof t->root, "machine-XXXXXX");
    assert_non_null(mkdtemp(t->root));
    put(t, "/proc/meminfo", "MemTotal:  16777216 kB\nMemFree: 1 kB\nMemAvailable:  10485760 kB\n");
    return 0;
}

static int remove_one(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

static int fell(void **state) {
    tree *t = *state;
    int result = nftw(t->root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    arena_free(&t->arena);
    free(t);
    return result;
}

static void no_cgroup_limits_nothing(void **state) {
    tree *t = *state;
    machine_memory memory = machine_memory_read(t->root, &t->arena);
    assert_int_equal(memory.ram_bytes, 16 * GIB);
    assert_int_equal(memory.available_bytes, 10 * GIB);
    assert_int_equal(memory.cgroup_bytes, UINT64_MAX);
    assert_null(memory.cgroup_file);
}

static void version_2_counts_ancestors_and_not_the_page_cache(void **state) {
    tree *t = *state;
    put(t, "/proc/self/cgroup", "0::/a.slice/b:c/d.service\n");
    put(t, "/proc/self/mountinfo",
        "1 0 8:1 / / rw - ext4 /dev/a rw\n"
        "2 1 0:9 / /sys/c\\040g rw shared:4 - cgroup2 cgroup2 rw\n");
    put(t, "/sys/c g/a.slice/memory.max", "9000\n");
    put(t, "/sys/c g/a.slice/memory.current", "8900\n");
    put(t, "/sys/c g/a.slice/memory.stat", "anon 8000\ninactive_file 500\nactive_file 300\n");
    put(t, "/sys/c g/a.slice/b:c/memory.max", "5000\n");
    put(t, "/sys/c g/a.slice/b:c/d.service/memory.max", "max\n");
    put(t, "/sys/memory.max", "1\n");
    machine_memory memory = machine_memory_read(t->root, &t->arena);
    assert_int_equal(memory.cgroup_bytes, 5000);
    assert_string_equal(memory.cgroup_file, "/sys/c g/a.slice/b:c/memory.max");
    assert_int_equal(memory.cgroup_free_bytes, 900);
    assert_string_equal(memory.cgroup_free_folder, "/sys/c g/a.slice");
}

static void the_limit_that_throttles_counts_too(void **state) {
    tree *t = *state;
    put(t, "/proc/self/cgroup", "0::/a/b\n");
    put(t, "/proc/self/mountinfo", "2 1 0:9 / /sys/cg rw - cgroup2 cgroup2 rw\n");
    put(t, "/sys/cg/a/memory.max", "9000\n");
    put(t, "/sys/cg/a/memory.high", "7000\n");
    put(t, "/sys/cg/a/memory.current", "1000\n");
    put(t, "/sys/cg/a/b/memory.high", "max\n");
    machine_memory memory = machine_memory_read(t->root, &t->arena);
    assert_int_equal(memory.cgroup_bytes, 7000);
    assert_string_equal(memory.cgroup_file, "/sys/cg/a/memory.high");
    assert_int_equal(memory.cgroup_free_bytes, 6000);
}

static void version_1_in_a_container(void **state) {
    tree *t = *state;
    put(t, "/proc/self/cgroup", "5:cpu:/other\n4:blkio,memory:/docker/abc/inner\n0::/\n");
    put(t, "/proc/self/mountinfo",
        "1 0 0:1 /docker/abc /sys/cpu rw - cgroup cgroup rw,cpu\n"
        "2 0 0:2 /docker/ab /sys/near rw - cgroup cgroup rw,memory\n"
        "3 0 0:2 /docker/abc /sys/mem rw - cgroup cgroup rw,memory\n"
        "torn - line\n");
    put(t, "/sys/cpu/memory.limit_in_bytes", "1\n");
    put(t, "/sys/near/memory.limit_in_bytes", "1\n");
    put(t, "/sys/mem/inner/memory.limit_in_bytes", "9223372036854771712\n");
    put(t, "/sys/mem/memory.limit_in_bytes", "4096\n");
    put(t, "/sys/mem/memory.usage_in_bytes", "3000\n");
    put(t, "/sys/mem/memory.stat", "inactive_file 1\ntotal_inactive_file 2000\n");
    machine_memory memory = machine_memory_read(t->root, &t->arena);
    assert_int_equal(memory.cgroup_bytes, 4096);
    assert_int_equal(memory.cgroup_free_bytes, 3096);
}

static const machine_memory PLAIN = {.ram_bytes = 16 * GIB,
                                     .available_bytes = 10 * GIB,
                                     .cgroup_bytes = UINT64_MAX,
                                     .cgroup_free_bytes = UINT64_MAX};

static plan_limit named(const machine_limits *limits, const char *name) {
    for (uint32_t i = 0; i < limits->count; i++) {
        if (strcmp(limits->limits[i].name, name) == 0) {
            return limits->limits[i];
        }
    }
    return (plan_limit){0};
}

static void the_default_is_four_fifths_of_what_is_free(void **state) {
    (void)state;
    machine_limits limits = machine_limits_for(&(machine_request){.memory = PLAIN});
    assert_true(limits.is_default);
    assert_in_range(limits.total_bytes, 8 * GIB - MIB, 8 * GIB);
    assert_int_equal(limits.build_bytes, limits.total_bytes);
    assert_true(named(&limits, "free RAM").passing);

    machine_request confined = {.memory = PLAIN, .held_bytes = 100 * MIB};
    confined.memory.cgroup_bytes = GIB;
    confined.memory.cgroup_free_bytes = 900 * MIB;
    limits = machine_limits_for(&confined);
    assert_int_equal(limits.total_bytes, 800 * MIB);
    assert_int_equal(named(&limits, "the cgroup's limit").bytes, GIB);
    assert_false(named(&limits, "the cgroup's limit").passing);
}

static void a_discrete_device_has_a_default_of_its_own(void **state) {
    (void)state;
    device_facts gpu = {.memory_bytes = 100 * GIB};
    machine_limits limits = machine_limits_for(&(machine_request){.memory = PLAIN, .device = &gpu});
    assert_int_equal(named(&limits, "default device budget").bytes, 80 * GIB);
    assert_in_range(limits.total_bytes, 88 * GIB - MIB, 88 * GIB);
}

static void the_lower_budget_wins_and_build_follows_total(void **state) {
    (void)state;
    budget own = {.parts = {[BUDGET_TOTAL] = {GIB, "jobs.yaml:1"}}};
    budget cap = {.parts = {[BUDGET_TOTAL] = {2 * GIB, "clrunner.yaml:1"}}};
    machine_request request = {.own = &own, .cap = &cap, .memory = PLAIN};
    machine_limits limits = machine_limits_for(&request);
    assert_false(limits.is_default);
    assert_int_equal(limits.total_bytes, GIB);
    assert_int_equal(limits.build_bytes, GIB);

    own.parts[BUDGET_BUILD] = (budget_cap){3 * GIB, "jobs.yaml:2"};
    limits = machine_limits_for(&request);
    assert_int_equal(limits.build_bytes, 2 * GIB);
    assert_string_equal(named(&limits, "the machine's build budget").origin, "clrunner.yaml:1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(no_cgroup_limits_nothing, plant, fell),
        cmocka_unit_test_setup_teardown(version_2_counts_ancestors_and_not_the_page_cache, plant,
                                        fell),
        cmocka_unit_test_setup_teardown(the_limit_that_throttles_counts_too, plant, fell),
        cmocka_unit_test_setup_teardown(version_1_in_a_container, plant, fell),
        cmocka_unit_test(the_default_is_four_fifths_of_what_is_free),
        cmocka_unit_test(a_discrete_device_has_a_default_of_its_own),
        cmocka_unit_test(the_lower_budget_wins_and_build_follows_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
