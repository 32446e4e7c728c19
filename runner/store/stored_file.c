#include "store/stored_file.h"

#include "base/units.h"

#include <errno.h>

bool stored_fail_missing(const char *path, error *err) {
    return fail(err, ERROR_INPUT, "%s is missing", path);
}

bool stored_check_length(const char *path, uint64_t file_bytes, uint64_t least_bytes, error *err) {
    return file_bytes >= least_bytes
           || fail(err, ERROR_INPUT, "%s is shorter than recorded: %s of %s bytes", path,
                   format_count(file_bytes).text, format_count(least_bytes).text);
}

bool stored_open(file *f, const char *path, uint64_t least_bytes, uint64_t *size_bytes,
                 error *err) {
    uint64_t file_bytes = 0;
    if (file_open_input(f, path, &file_bytes, err)) {
        if (size_bytes != NULL) {
            *size_bytes = file_bytes;
        }
        return stored_check_length(path, file_bytes, least_bytes, err);
    }
    if (errno == ENOENT || errno == ENOTDIR) {
        return stored_fail_missing(path, err);
    }
    if (errno != EISDIR && errno != EINVAL && errno != ELOOP) {
        err->kind = ERROR_SYSTEM;
    }
    return false;
}

static bool fail_on_kind(const char *path, file_kind found, const char *wanted, error *err) {
    if (found == FILE_ABSENT) {
        return stored_fail_missing(path, err);
    }
    if (found == FILE_LINK) {
        return fail(err, ERROR_INPUT, "%s is a link, and results are not written through one",
                    path);
    }
    return fail(err, ERROR_INPUT, "%s is not a %s", path, wanted);
}

bool stored_check_file(const char *path, uint64_t least_bytes, error *err) {
    file_facts facts;
    return file_look(path, &facts, err)
           && (facts.kind == FILE_REGULAR || fail_on_kind(path, facts.kind, "file", err))
           && stored_check_length(path, facts.size_bytes, least_bytes, err);
}

bool stored_check_folder(const char *path, error *err) {
    file_facts facts;
    return file_look(path, &facts, err)
           && (facts.kind == FILE_FOLDER || facts.kind == FILE_ABSENT
               || fail_on_kind(path, facts.kind, "folder", err));
}
