#include "selftest/workspace.h"

#include "base/file.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

static const struct {
    const char *name, *text;
} FILES[] = {
#include "selftest_jobs.inc"
};

/* A driver loads compiled kernels from its cache. */
static bool allows_programs(const char *folder) {
    struct statvfs disk;
    return statvfs(folder, &disk) != 0 || (disk.f_flag & ST_NOEXEC) == 0;
}

bool workspace_make(arena *a, const char **folder, error *err) {
    const char *parent = getenv("TMPDIR");
    parent = parent != NULL && parent[0] == '/' ? parent : "/tmp";
    char *made = path_join(a, parent, "clrunner-selftest-XXXXXX");
    if (!allows_programs(parent)) {
        error_set(err, ERROR_SYSTEM, "%s is on a file system that is mounted noexec", parent);
    } else if (mkdtemp(made) == NULL) {
        error_set_errno(err, ERROR_SYSTEM, "cannot make a folder in %s", parent);
    } else {
        *folder = made;
    }
    if (*folder == NULL) {
        error_append(err, "\n  Set TMPDIR to a folder that you can write and run programs in.");
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        if (!file_replace(path_join(a, made, FILES[i].name), FILES[i].text, strlen(FILES[i].text),
                          FILE_QUICK, err)) {
            return false;
        }
    }
    return true;
}

void workspace_enter(const char *folder) {
    /* Ours, Mesa's and Intel's cache; NVIDIA's; and what a compiler leaves when it is ended. */
    setenv("XDG_CACHE_HOME", folder, 1);
    setenv("CUDA_CACHE_PATH", folder, 1);
    setenv("TMPDIR", folder, 1);
    unsetenv("CACHE_DIRECTORY");
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

void workspace_remove(const char *folder, const logger *log) {
    if (folder != NULL && nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0) {
        error err;
        error_set_errno(&err, ERROR_SYSTEM, "cannot remove %s", folder);
        log_warning(log, "%s", err.message);
    }
}
