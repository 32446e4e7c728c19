#include "load/params/text_params.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

const char *text_param_value(const job_file *jobs, uint32_t entry, const char *name) {
    const job_entry *e = &jobs->entries[entry];
    uint32_t swept = sweep_find_param(e->sweep, name);
    if (swept != NO_INDEX && e->values[swept] != NULL) {
        return e->sweep->is_text[swept] ? e->values[swept] : NULL;
    }
    const node *params = node_find(written_map_of(jobs, entry), "params");
    const node *written = node_find(node_find(params, name), "text");
    if (written == NULL) {
        return NULL;
    }
    const setting *set = swept == NO_INDEX ? setting_find(jobs, entry, name) : NULL;
    return node_unaltered(set != NULL ? &set->value : written);
}

const node *text_params_fill(const job_file *jobs, uint32_t entry, const node *path, arena *a) {
    if (path == NULL || path->kind != NODE_TEXT || strchr(path->text, '{') == NULL) {
        return path;
    }
    text filled = {.arena = a};
    bool has_any = false;
    /* What is too long by now is refused as a path. */
    for (const char *at = node_unaltered(path); *at != '\0' && filled.length < LIMIT_PATH_BYTES;) {
        size_t length = *at == '{' ? strcspn(at + 1, "{}") : 0;
        const char *value = NULL;
        if (length > 0 && length <= LIMIT_NAME_BYTES && at[length + 1] == '}') {
            char name[LIMIT_NAME_BYTES + 1];
            snprintf(name, sizeof name, "%.*s", (int)length, at + 1);
            value = text_param_value(jobs, entry, name);
        }
        text_add_bytes(&filled, value != NULL ? value : at,
                       value != NULL ? strnlen(value, LIMIT_PATH_BYTES) : 1);
        at += value != NULL ? length + 2 : 1;
        has_any = has_any || value != NULL;
    }
    node *made = ARENA_NEW(a, node);
    *made = (node){path->place, .text = text_string(&filled), .count = (uint32_t)filled.length,
                   .kind = NODE_TEXT};
    return has_any ? made : path;
}
