#include "cli/own_path.h"

#include "base/limits.h"

#include <stdlib.h>

bool own_path(arena *a, const char **path, error *err) {
    char found[LIMIT_PATH_BYTES];
    if (realpath("/proc/self/exe", found) == NULL) {
        return fail_errno(err, ERROR_SYSTEM, "cannot find this program through /proc/self/exe");
    }
    *path = arena_string(a, found);
    return true;
}
