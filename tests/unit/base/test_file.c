#include "base/file.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#undef fail
#include <cmocka.h>

/* NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): `close` has no context */
static bool over_quota;

/* Stands in for the C library's, to fail as NFS does. */
int close(int fd) {
    int result = (int)syscall(SYS_close, fd);
    if (over_quota) {
        errno = EDQUOT;
        return -1;
    }
    return result;
}

static void a_write_that_fails_at_the_close_replaces_nothing(void **state) {
    (void)state;
    arena a = {0};
    char *kept = NULL;
    error err;
    assert_true(file_replace("replaced.txt", "old", 3, FILE_QUICK, &err));
    over_quota = true;
    bool replaced = file_replace("replaced.txt", "new", 3, FILE_QUICK, &err);
    over_quota = false;
    assert_false(replaced);
    assert_true(file_read_all("replaced.txt", KIB, &a, &kept, NULL, &err));
    assert_string_equal(kept, "old");
    assert_true(file_remove("replaced.txt", &err));
    arena_free(&a);
}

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
        cmocka_unit_test(a_write_that_fails_at_the_close_replaces_nothing),
        cmocka_unit_test(a_file_system_of_no_size_is_not_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
