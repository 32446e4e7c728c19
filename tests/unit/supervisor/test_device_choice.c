#include "supervisor/device_choice.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const device_facts machine[] = {
    {0, DEVICE_KIND_CPU, "one core", .platform = "PoCL", .memory_bytes = 60 * GIB,
     .shares_host_memory = true},
    {1, DEVICE_KIND_CPU, "one core", .platform = "PoCL", .memory_bytes = 61 * GIB,
     .shares_host_memory = true},
    {2, DEVICE_KIND_CPU, "all cores", .platform = "Other", .memory_bytes = 64 * GIB,
     .shares_host_memory = true},
    {3, DEVICE_KIND_GPU, "Built In", .platform = "Other", .memory_bytes = 32 * GIB,
     .shares_host_memory = true},
    {4, DEVICE_KIND_GPU, "Card 1080", .platform = "Cards", .memory_bytes = 8 * GIB},
    {5, DEVICE_KIND_GPU, "Card 4090", .platform = "Cards", .memory_bytes = 24 * GIB},
};

/* The matches among the first `count` devices, a digit each; "" for none. */
static void assert_matches(uint32_t count, const char *wish, const char *expected) {
    device_matches matches;
    error err;
    char found[LIMIT_DEVICES + 1] = "";
    if (devices_match(machine, count, wish, &matches, &err)) {
        for (uint32_t i = 0; i < matches.count; i++) {
            found[i] = (char)('0' + matches.indices[i]);
        }
    } else {
        assert_int_equal(err.kind, ERROR_SYSTEM);
        assert_non_null(strstr(err.message, "0  CPU  one core"));
    }
    assert_string_equal(found, expected);
}

static void auto_takes_the_largest_gpu_and_else_the_cpu(void **state) {
    (void)state;
    assert_matches(6, NULL, "543");
    assert_matches(4, "auto", "3");
    assert_matches(3, "Auto", "01");
}

static void a_kind_never_falls_back(void **state) {
    (void)state;
    assert_matches(6, "GPU", "543");
    assert_matches(6, "cpu", "01");
    assert_matches(3, "gpu", "");
}

static void an_index_or_part_of_a_name_picks(void **state) {
    (void)state;
    assert_matches(6, "2", "2");
    assert_matches(6, "8", "");
    assert_matches(6, "4090", "5");
    assert_matches(6, "card", "54");
    assert_matches(6, "pocl", "01");
    assert_matches(6, "nothing", "");
}

static void a_board_is_meant_only_where_no_name_is(void **state) {
    (void)state;
    static const device_facts cards[] = {
        {0, DEVICE_KIND_GPU, "gfx1100", "Radeon RX 7900", .platform = "ROCm"},
        {1, DEVICE_KIND_GPU, "Radeon RX 7900", .platform = "Mesa"}};
    device_matches matches;
    error err;
    for (uint32_t count = 1; count <= 2; count++) {
        assert_true(devices_match(cards, count, "7900", &matches, &err));
        assert_int_equal(matches.count, 1);
        assert_int_equal(matches.indices[0], count - 1);
    }
}

static void a_card_is_known_by_its_address_and_else_its_uuid(void **state) {
    (void)state;
    device_facts a = {0, DEVICE_KIND_GPU, .uuid = "1", .pci_address = "0000:01:00.0"};
    device_facts b = {1, DEVICE_KIND_GPU, .uuid = "2", .pci_address = "0000:01:00.0"};
    assert_false(devices_are_one_card(&a, &b)); /* one driver's two partitions */
    b.platform_index = 1;
    assert_true(devices_are_one_card(&a, &b));
    b.uuid[0] = '1';
    b.pci_address[0] = '1';
    assert_false(devices_are_one_card(&a, &b));
    b.pci_address[0] = '\0';
    assert_true(devices_are_one_card(&a, &b));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_takes_the_largest_gpu_and_else_the_cpu),
        cmocka_unit_test(a_kind_never_falls_back),
        cmocka_unit_test(an_index_or_part_of_a_name_picks),
        cmocka_unit_test(a_board_is_meant_only_where_no_name_is),
        cmocka_unit_test(a_card_is_known_by_its_address_and_else_its_uuid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
