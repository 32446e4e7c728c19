#include "load/machine_file.h"

#include "base/file.h"
#include "load/fields.h"
#include "load/settings.h"
#include "yaml/document.h"

bool machine_file_load(const char *path, arena *a, machine_file *out, error *err) {
    const node *root = NULL;
    fields f;
    *out = (machine_file){0};
    if (!document_load(arena_string(a, path), a, &root, err)
        || !fields_read(root, GROUP_MACHINE, &f, err)) {
        return false;
    }
    out->device = f.at[KEY_MACHINE_DEVICE] != NULL ? f.at[KEY_MACHINE_DEVICE]->text : NULL;
    return read_budget(f.at[KEY_MACHINE_BUDGET], a, &out->budget, err)
           && read_path(f.at[KEY_CACHE], path_folder(a, path), a, &out->cache, err);
}
