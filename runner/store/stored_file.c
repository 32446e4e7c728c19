#include "store/stored_file.h"

#include "base/units.h"

#include <errno.h>

static bool fail_missing(const char *path, error *err) {
    return fail(err, ERROR_INPUT, "%s is missing", path);
}

static bool check_length(const char *path, uint64_t file_bytes, uint64_t least_bytes, error *err) {
    return file_bytes >= least_bytes
           || fail(err, ERROR_INPUT, "%s is shorter than recorded: %s of %s bytes", path,
                   format_count(file_bytes).text, format_count(least_bytes).text);
}

bool stored_open(file *f, const file *folder, const char *name, uint64_t least_bytes,
                 uint64_t *size_bytes, error *err) {
    uint64_t unwanted = 0;
    size_bytes = size_bytes != NULL ? size_bytes : &unwanted;
    if (file_open_input_in(f, folder, name, size_bytes, err)) {
        return check_length(file_path(f).text, *size_bytes, least_bytes, err);
    }
    if (errno == ENOENT || errno == ENOTDIR) {
        return fail_missing(file_path(f).text, err);
    }
    if (errno != EISDIR && errno != EINVAL && errno != ELOOP) {
        err->kind = ERROR_SYSTEM;
    }
    return false;
}

bool stored_check(const file *folder, const char *name, stored_kinds kinds, uint64_t least_bytes,
                  error *err) {
    path_text path = file_path_in(folder, name);
    file_facts facts;
    if (!file_look_in(folder, name, &facts, err)) {
        return false;
    }
    if (kinds >> facts.kind & 1) {
        return facts.kind != FILE_REGULAR
               || check_length(path.text, facts.size_bytes, least_bytes, err);
    }
    if (facts.kind == FILE_LINK) {
        return fail(err, ERROR_INPUT, "%s is a link, and results are not written through one",
                    path.text);
    }
    return facts.kind == FILE_ABSENT ? fail_missing(path.text, err)
                                     : fail(err, ERROR_INPUT, "%s is not a %s", path.text,
                                            kinds & STORED_FILE ? "file" : "folder");
}
