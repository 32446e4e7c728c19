#include "supervisor/cache_folder.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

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

bool cache_folder_choose(const machine_config *config, const logger *log, arena *a,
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

const char *cache_folder_for_driver(const char *folder, const logger *log, arena *a) {
    const char *driver_folder = getenv("POCL_CACHE_DIR");
    if (driver_folder == NULL || driver_folder[0] == '\0') {
        driver_folder = path_join(a, folder, DRIVER_FOLDER);
        setenv("POCL_CACHE_DIR", driver_folder, 1);
    }
    error cause;
    struct statvfs disk;
    if (!file_make_folders(driver_folder, &cause)) {
        log_warning(log, "PoCL will offer no device, because POCL_CACHE_DIR is unusable: %s",
                    cause.message);
    } else if (statvfs(driver_folder, &disk) == 0 && (disk.f_flag & ST_NOEXEC) != 0) {
        log_warning(log,
                    "PoCL cannot run kernels from %s, which is mounted noexec; unset "
                    "POCL_CACHE_DIR, or choose another folder",
                    driver_folder);
    }
    return driver_folder;
}

/* An empty file among the driver's own is lost when they are, and is made again with a new time. */
digest cache_folder_driver_key(const char *driver_folder) {
    path_text path = path_format("%s/" DRIVER_STAMP, driver_folder);
    struct stat facts = {0};
    file stamp = {0};
    error unwritable;
    if (stat(path.text, &facts) != 0 && file_make_folders(driver_folder, &unwritable)
        && file_open(&stamp, path.text, O_WRONLY | O_CREAT | O_NOFOLLOW, &unwritable)) {
        fstat(stamp.descriptor, &facts);
        file_close(&stamp);
    }
    digest key = digest_add_string((digest){0}, driver_folder);
    key = digest_add_u64(key, (uint64_t)facts.st_mtim.tv_sec);
    return digest_add_u64(key, (uint64_t)facts.st_mtim.tv_nsec);
}
