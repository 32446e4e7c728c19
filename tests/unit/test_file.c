#include "base/file.h"

#include <setjmp.h>
#include <stdarg.h>

#undef fail
#include <cmocka.h>

/* Like ramfs, /proc says that it has no blocks, and so none that are free. */
static void a_file_system_of_no_size_is_not_full(void **state) {
    (void)state;
    uint64_t free_bytes = 0;
    error err;
    assert_true(file_free_disk("/proc/no/such/folder", &free_bytes, &err));
    assert_int_equal(free_bytes, UINT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_system_of_no_size_is_not_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
