#include "load/machine_config.h"

#include "base/file.h"
#include "base/units.h"
#include "load/fields.h"
#include "load/settings.h"
#include "yaml/document.h"

#include <errno.h>
#include <unistd.h>

static bool read_cache_size(const node *n, uint64_t *bytes, error *err) {
    return n == NULL
           || ((parse_size(n->text, bytes, err)
                && (*bytes > 0 || fail(err, ERROR_INPUT, "the cache's size must be above 0")))
               || fail_near(err, n->place));
}

bool config_load(const char *path, arena *a, machine_config *out, error *err) {
    *out = (machine_config){0};
    /* One that is there but cannot be read is an error, or its cap would be lost unnoticed. */
    if (path == NULL && access(CONFIG_DEFAULT_PATH, F_OK) != 0
        && (errno == ENOENT || errno == ENOTDIR)) {
        return true;
    }
    out->path = path = path != NULL ? path : CONFIG_DEFAULT_PATH;
    const node *root = NULL;
    fields f;
    if (!document_load(arena_string(a, path), NULL, a, &root, err)
        || !fields_read(root, GROUP_MACHINE, &f, err)) {
        return false;
    }
    out->device = f.at[KEY_MACHINE_DEVICE] != NULL ? f.at[KEY_MACHINE_DEVICE]->text : NULL;
    return read_budget(f.at[KEY_MACHINE_BUDGET], a, &out->budget, err)
           && read_path(f.at[KEY_CACHE], path_folder(a, path), a, &out->cache, err)
           && read_cache_size(f.at[KEY_CACHE_SIZE], &out->cache_bytes, err);
}
