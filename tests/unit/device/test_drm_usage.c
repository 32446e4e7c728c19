/* What DRM drivers write in fdinfo, in the spellings of the kernel's drm-usage-stats.rst. */
#include "device/drm_usage.h"

#include <setjmp.h>
#include <stdarg.h>

#undef fail
#include <cmocka.h>

static void assert_holds(const char *fdinfo, uint64_t card_bytes, uint64_t system_bytes) {
    drm_client client;
    assert_true(drm_client_parse(fdinfo, &client));
    assert_int_equal(client.memory.card_bytes, card_bytes);
    assert_int_equal(client.memory.system_bytes, system_bytes);
}

static void units_are_bytes_unless_named(void **state) {
    (void)state;
    assert_holds("drm-total-vram0:\t3 MiB\ndrm-total-vram1: 5 KiB\ndrm-total-memory:4096",
                 3 * MIB + 5 * KIB, 4096);
}

static void views_of_the_same_buffers_are_not_added(void **state) {
    (void)state;
    assert_holds("drm-memory-vram:\t7 KiB\ndrm-resident-vram:\t7 KiB\ndrm-total-vram:\t9 KiB\n"
                 "drm-shared-vram:\t1 KiB\ndrm-active-vram:\t2 KiB\ndrm-resident-gtt:\t2 KiB\n",
                 9 * KIB, 0);
    assert_holds("drm-memory-vram:\t7 KiB\ndrm-resident-vram:\t7 KiB\n", 7 * KIB, 0);
    assert_holds("drm-memory-vram:\t7 KiB\ndrm-memory-gtt: \t2 KiB\ndrm-memory-cpu: \t1 KiB\n",
                 7 * KIB, 3 * KIB);
}

static void intel_names_its_regions_otherwise(void **state) {
    (void)state;
    assert_holds(
        "drm-total-system0:\t2 MiB\ndrm-total-local0:\t6 MiB\ndrm-total-stolen-local0:\t0\n",
        6 * MIB, 2 * MIB);
    assert_holds("drm-total-cycles-ccs:\t987654321\ndrm-resident-vram0:\t1 MiB\n", MIB, 0);
}

static void a_client_is_known_by_its_device_and_id(void **state) {
    (void)state;
    drm_client client;
    assert_true(drm_client_parse(
        "pos:\t0\ndrm-client-id:\t42\ndrm-pdev:\t0000:c1:00.0\ndrm-total-vram:\t0\n", &client));
    assert_int_equal(client.id, 42);
    assert_string_equal(client.pci_address, "0000:c1:00.0");
}

static void other_files_and_older_drivers_tell_nothing(void **state) {
    (void)state;
    const char *const texts[] = {
        "", "pos:\t0\nflags:\t02\n", "drm-total-vram", "drm-total-vram\n: 5",
        "drm-driver:\ti915\ndrm-client-id:\t3\ndrm-engine-render:\t9 ns\n"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        drm_client client;
        assert_false(drm_client_parse(texts[i], &client));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_are_bytes_unless_named),
        cmocka_unit_test(views_of_the_same_buffers_are_not_added),
        cmocka_unit_test(intel_names_its_regions_otherwise),
        cmocka_unit_test(a_client_is_known_by_its_device_and_id),
        cmocka_unit_test(other_files_and_older_drivers_tell_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
