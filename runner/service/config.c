#include "service/config.h"

#include "base/file.h"
#include "job/machine_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

bool config_load(const char *path, arena *a, service_config *out, error *err) {
    *out = (service_config){0};
    if (path == NULL) {
        /* One that is there but cannot be read is an error, or its cap would be lost unnoticed. */
        if (access(CONFIG_DEFAULT_PATH, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR)) {
            return true;
        }
        path = CONFIG_DEFAULT_PATH;
    }
    machine_file written;
    if (!machine_file_load(path, a, &written, err)) {
        return false;
    }
    *out = (service_config){
        .path = path, .budget = written.budget, .device = written.device, .cache = written.cache};
    return true;
}

/* A driver loads compiled kernels from the cache, so it must allow execution. */
static bool try_folder(const char *folder, arena *a, const char **out, error *err) {
    char absolute[LIMIT_PATH_BYTES];
    struct statvfs disk;
    if (!file_make_folders(folder, err)) {
        return false;
    }
    if (realpath(folder, absolute) == NULL || access(absolute, R_OK | W_OK | X_OK) != 0
        || statvfs(absolute, &disk) != 0) {
        return fail_errno(err, ERROR_SYSTEM, "cannot write to %s", folder);
    }
    if ((disk.f_flag & ST_NOEXEC) != 0) {
        return fail(err, ERROR_SYSTEM, "%s is on a file system that is mounted noexec", folder);
    }
    *out = arena_string(a, absolute);
    return true;
}

/* Others can write to the temporary folder, and could leave code there for us to run. */
static bool try_private_folder(const char *parent, arena *a, const char **out, error *err) {
    const char *folder = arena_printf(a, "%s/clrunner-%ju", parent, (uintmax_t)geteuid());
    struct stat facts;
    if ((mkdir(folder, S_IRWXU) != 0 && errno != EEXIST) || lstat(folder, &facts) != 0) {
        return fail_errno(err, ERROR_SYSTEM, "cannot make %s", folder);
    }
    if (!S_ISDIR(facts.st_mode) || facts.st_uid != geteuid()
        || (facts.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
        return fail(err, ERROR_SYSTEM, "%s is not a private folder of this user's", folder);
    }
    return try_folder(folder, a, out, err);
}

/* The variable's value and a suffix; NULL unless it is an absolute path. */
static const char *under(const char *variable, const char *suffix, arena *a) {
    const char *value = getenv(variable);
    return value != NULL && value[0] == '/' ? arena_printf(a, "%s%s", value, suffix) : NULL;
}

bool config_cache_folder(const service_config *config, const logger *log, arena *a,
                         const char **out, error *err) {
    if (config->cache != NULL) {
        return try_folder(config->cache, a, out, err)
               || fail_within(err, "the cache folder that %s names", config->path);
    }
    const char *from_systemd = under("CACHE_DIRECTORY", "", a); /* a list, with colons */
    const char *const usual[] = {
        from_systemd ? arena_copy(a, from_systemd, strcspn(from_systemd, ":")) : NULL,
        under("XDG_CACHE_HOME", "/clrunner", a), under("HOME", "/.cache/clrunner", a)};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (usual[i] != NULL && try_folder(usual[i], a, out, err)) {
            return true;
        }
        if (usual[i] != NULL) {
            log_detail(log, "the cache goes elsewhere: %s", err->message);
        }
    }
    const char *const temporary[] = {under("TMPDIR", "", a), "/var/tmp", "/tmp"};
    for (size_t i = 0; i < COUNT_OF(temporary); i++) {
        if (temporary[i] != NULL && try_private_folder(temporary[i], a, out, err)) {
            log_info(log, "the home folder cannot hold the cache, so it is in %s", *out);
            return true;
        }
    }
    error_add_context(err, "no folder can hold the cache");
    error_append(err, "\n  Set XDG_CACHE_HOME to a folder that you can write and run programs in.");
    return false;
}
