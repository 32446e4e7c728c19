#include "load/job_as_run.h"

#include "base/path.h"
#include "base/units.h"
#include "load/keys.h"
#include "load/params/text_params.h"
#include "load/settings.h"
#include "yaml/document_writer.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const job_file *jobs;
    index_list lineage;
    uint32_t entry;
    arena *arena;
    error *err;
} rewriter;

static int by_index(const void *a, const void *b) {
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

index_list job_lineage(const job_file *jobs, uint32_t entry, arena *a) {
    name_table met = {.arena = a};
    uint32_t *list = NULL;
    uint32_t count = 0;
    *ARENA_PUSH(a, list, count) = entry;
    for (uint32_t i = 0; i < count; i++) {
        index_list needs = jobs->entries[list[i]].needs;
        for (uint32_t k = 0; k < needs.count; k++) {
            if (name_table_add(&met, jobs->entries[needs.items[k]].name, 0) == NO_INDEX) {
                *ARENA_PUSH(a, list, count) = needs.items[k];
            }
        }
    }
    qsort(list, count, sizeof *list, by_index);
    return (index_list){list, count};
}

/* Names -------------------------------------------------------------------------------------- */

/* Each point may have settings of its own, so several of one sweep become as many jobs. */
static bool stands_apart(const rewriter *r, uint32_t entry) {
    const uint32_t *first = r->lineage.items;
    const uint32_t *at = bsearch(&entry, first, r->lineage.count, sizeof entry, by_index);
    const job_entry *entries = r->jobs->entries;
    uint32_t written = entries[entry].written;
    return at != NULL
           && ((at > first && entries[at[-1]].written == written)
               || (at + 1 < first + r->lineage.count && entries[at[1]].written == written));
}

static const char *name_of(const rewriter *r, uint32_t entry) {
    const job_entry *e = &r->jobs->entries[entry];
    if (!stands_apart(r, entry)) {
        return e->name;
    }
    char *name = arena_string(r->arena, e->name);
    *strchr(name, '/') = ',';
    return strlen(name) <= LIMIT_NAME_BYTES ? name
                                            : arena_printf(r->arena, "point %" PRIu32, entry);
}

/* Paths and links ---------------------------------------------------------------------------- */

/* The last name stays, since its ending says how a file is read. */
const char *path_as_run(const char *path, arena *a) {
    char *folder = realpath(path_parent(path).text, NULL);
    bool has_name = folder != NULL && path_name(path)[0] != '\0';
    const char *whole = has_name ? path_join(a, folder, path_name(path)) : path_absolute(a, path);
    free(folder);
    return whole;
}

/* Text params keep their braces, so that their values are put in once, and can still be set. */
static bool rewrite_path(const rewriter *r, const node **n) {
    const node *filled = text_params_fill(r->jobs, r->entry, *n, r->arena);
    const char *path = NULL;
    if (!read_path(filled, r->jobs->folder, r->arena, &path, r->err)) {
        return false;
    }
    if (filled == *n) {
        *n = node_of_text(path_as_run(path, r->arena), r->arena);
    } else if (filled->text[0] != '/' && !path_starts_at_home(filled->text)) {
        const char *folder =
            path_folder(r->arena, path_as_run(path_join(r->arena, r->jobs->folder, "x"), r->arena));
        *n = node_of_text(arena_printf(r->arena, "%s/%s", folder, node_unaltered(*n)), r->arena);
    }
    return true;
}

static bool rewrite_link(const rewriter *r, const node **n) {
    uint32_t target = 0;
    if (!link_target(r->jobs, r->entry, *n, &target, r->err)) {
        return false;
    }
    *n = node_of_text(name_of(r, target), r->arena);
    return true;
}

static bool rewrite_within(const rewriter *r, key_group group, bool holds_names, const node **n);

static bool rewrite_value(const rewriter *r, const key_spec *key, const node **n) {
    if (strcmp(key->name, "job") == 0) {
        return rewrite_link(r, n);
    }
    if ((*n)->kind == NODE_TEXT
        && (key->inner == GROUP_INPUT || word_index("path results", key->name) != NO_INDEX)) {
        return rewrite_path(r, n);
    }
    return key->inner == GROUP_NONE
           || rewrite_within(r, key->inner, (key->flags & KEY_HOLDS_NAMES) != 0, n);
}

/* The keys have been checked. */
static bool rewrite_within(const rewriter *r, key_group group, bool holds_names, const node **n) {
    const node *old = *n;
    if (node_count(old) == 0) {
        return true;
    }
    bool is_map = old->kind == NODE_MAP;
    uint64_t count = (uint64_t)old->count * (is_map ? 2 : 1);
    const node **items = ARENA_ARRAY(r->arena, const node *, count);
    memcpy((void *)items, (const void *)old->items, count * sizeof(const node *));
    bool ok = true;
    for (uint64_t i = is_map; ok && i < count; i += 1U + is_map) {
        ok = is_map && !holds_names
                 ? rewrite_value(r, key_spec_of(key_find(group, items[i - 1]->text)), &items[i])
                 : rewrite_within(r, group, false, &items[i]);
    }
    *n = (is_map ? node_of_map : node_of_list)(items, old->count, r->arena);
    return ok;
}

/* Settings ----------------------------------------------------------------------------------- */

/* As the resolver has it, --set only chooses among the values of a swept name. */
static const node *set_value(const rewriter *r, const char *name) {
    bool is_swept = sweep_find_param(r->jobs->entries[r->entry].sweep, name) != NO_INDEX;
    const setting *set = is_swept ? NULL : setting_find(r->jobs, r->entry, name);
    return set != NULL ? &set->value : NULL;
}

static const node *as_param(const rewriter *r, const char *name, const node *value) {
    return text_param_value(r->jobs, r->entry, name) != NULL
               ? node_with(NULL, "text", value, r->arena)
               : value;
}

static const node *with_settings(const rewriter *r, const node *map) {
    arena *a = r->arena;
    const node *params = node_find(map, "params");
    for (uint32_t i = 0; i < node_count(params); i++) {
        const char *name = node_key(params, i)->text;
        const node *value = set_value(r, name);
        params = value != NULL ? node_with(params, name, as_param(r, name, value), a) : params;
    }
    map = node_with(map, "params", params, a);
    const node *steps = set_value(r, "steps");
    bool is_a_param = node_find(map, "steps") == NULL && node_find(params, "steps") != NULL;
    return steps == NULL || is_a_param ? map : node_with(map, "steps", steps, a);
}

/* Swept params that `params` leaves out come first, so that the others can use them. */
static const node *params_with(const node *params, const node *point, arena *a) {
    const node **items = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < node_count(point); i++) {
        if (node_find(params, node_key(point, i)->text) == NULL) {
            *ARENA_PUSH(a, items, count) = node_key(point, i);
            *ARENA_PUSH(a, items, count) = node_value(point, i);
        }
    }
    for (uint32_t i = 0; i < node_count(params); i++) {
        const node *swept = node_find(point, node_key(params, i)->text);
        *ARENA_PUSH(a, items, count) = node_key(params, i);
        *ARENA_PUSH(a, items, count) = swept != NULL ? swept : node_value(params, i);
    }
    return node_of_map(items, count / 2, a);
}

/* The point's name has its params in their written order. */
static const node *as_point(const rewriter *r, const node *map) {
    arena *a = r->arena;
    const job_entry *e = &r->jobs->entries[r->entry];
    const job_sweep *s = e->sweep;
    const node *order = node_item(s->written, r->entry - s->first_entry);
    const node *point = NULL;
    for (uint32_t i = 0; i < order->count; i++) {
        const char *name = node_key(order, i)->text;
        const node *value = node_of_text(e->values[sweep_find_param(s, name)], a);
        point = node_with(point, name, as_param(r, name, value), a);
    }
    if (!stands_apart(r, r->entry)) {
        const node **points = ARENA_ARRAY(a, const node *, 1);
        *points = point != NULL ? point : order;
        return node_with(map, "sweep", node_of_list(points, 1, a), a);
    }
    const node *params = params_with(node_find(map, "params"), point, a);
    map = node_with(map, "name", node_of_text(name_of(r, r->entry), a), a);
    return node_with(node_with(map, "sweep", NULL, a), "params", params, a);
}

bool job_as_run(const job_file *jobs, index_list lineage, uint32_t entry, arena *a,
                const node **out, error *err) {
    rewriter r = {jobs, lineage, entry, a, err};
    const node *map = written_map_of(jobs, entry);
    if (!rewrite_within(&r, GROUP_JOB, false, &map)) {
        return false;
    }
    map = with_settings(&r, jobs->overrides_device ? node_with(map, "device", NULL, a) : map);
    *out = jobs->entries[entry].sweep != NULL ? as_point(&r, map) : map;
    return true;
}

const node *job_file_as_run(const job_file *jobs, arena *a) {
    const node *caps = NULL;
    for (budget_part part = 0; part < BUDGET_PART_COUNT; part++) {
        budget_cap cap = jobs->budget.parts[part];
        const char *size = arena_string(a, format_bytes_up(cap.bytes).text);
        caps =
            cap.origin ? node_with(caps, budget_part_name(part), node_of_text(size, a), a) : caps;
    }
    const node *top = node_with(NULL, "budget", caps, a);
    return node_with(top, "device", jobs->device ? node_of_text(jobs->device, a) : NULL, a);
}
