#include "load/job_file.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/units.h"
#include "load/fields.h"
#include "load/settings.h"
#include "yaml/document.h"

#include <stdlib.h>
#include <string.h>

enum { FILE_VERSION = 1 };

/* An entry, its name and its place in the table of names. */
#define ENTRY_BYTES 200

/* Before the keys, since a later version may have keys that this one lacks. */
static bool check_version(const node *root, error *err) {
    const node *version = node_find(root, "version");
    if (version == NULL || version->kind != NODE_TEXT) {
        return true;
    }
    char *rest = NULL;
    double value = strtod(version->text, &rest);
    if (value > FILE_VERSION) {
        return fail_at(err, version->place,
                       "the file is of version %.20s, and this clrunner reads version %d; "
                       "install a newer one",
                       version->text, FILE_VERSION);
    }
    return (value == FILE_VERSION && *rest == '\0') || node_expect(version, 0, "version 1", err);
}

static void override_budget(budget *b, const job_overrides *overrides, arena *a) {
    for (int part = 0; part < BUDGET_PART_COUNT; part++) {
        budget_cap cap = overrides->budget.parts[part];
        if (cap.origin != NULL) {
            b->parts[part] = (budget_cap){cap.bytes, arena_string(a, cap.origin)};
        }
    }
}

static bool read_top_level(job_file *jobs, const fields *top, const job_overrides *overrides,
                           error *err) {
    arena *a = &jobs->arena;
    jobs->warnings = ARENA_NEW(a, expr_warnings);
    *jobs->warnings = (expr_warnings){overrides->log, {.arena = a}};
    jobs->folder = path_folder(a, jobs->path);
    jobs->results = path_join(a, jobs->folder, "results");
    if (!read_path(top->at[KEY_RESULTS], jobs->folder, a, &jobs->results, err)
        || !read_budget(top->at[KEY_FILE_BUDGET], a, &jobs->budget, err)) {
        return false;
    }
    override_budget(&jobs->budget, overrides, a);
    jobs->overrides_device = overrides->device != NULL;
    if (jobs->overrides_device) {
        jobs->device = arena_string(a, overrides->device);
    } else if (top->at[KEY_FILE_DEVICE] != NULL) {
        jobs->device = top->at[KEY_FILE_DEVICE]->text;
    }
    return true;
}

/* Jobs --------------------------------------------------------------------------------------- */

static bool start_job(job_file *jobs, written_job *written, const fields *f, error *err) {
    const node *name = f->at[KEY_NAME];
    if (!check_file_name(name, "a job", err)) {
        return false;
    }
    written->name = name->text;
    uint32_t other = name_table_add(&jobs->job_names, name->text, jobs->job_count - 1);
    if (other != NO_INDEX) {
        return fail_at(err, name->place, "the job on line %" PRIu32 " is named \"%s\" too",
                       jobs->written[other].map->place.line, name->text);
    }
    if (f->at[KEY_SWEEP] == NULL) {
        return true;
    }
    written->sweep = ARENA_NEW(&jobs->arena, job_sweep);
    *written->sweep = (job_sweep){.name = name->text,
                                  .first_entry = jobs->entry_count,
                                  .written = f->at[KEY_SWEEP],
                                  .written_params = f->at[KEY_PARAMS],
                                  .warnings = jobs->warnings};
    return sweep_read(written->sweep, &jobs->arena, err);
}

/* Sees each map of the newest job, the job's own first. */
static bool note_map(void *context, key_group group, const fields *f, error *err) {
    job_file *jobs = context;
    written_job *written = &jobs->written[jobs->job_count - 1];
    if (group == GROUP_INPUT && f->at[KEY_JOB] != NULL) {
        *ARENA_PUSH(&jobs->arena, written->links, written->link_count) =
            (written_link){f->at[KEY_JOB], f->at[KEY_OUTPUT]};
    }
    return group != GROUP_JOB || start_job(jobs, written, f, err);
}

static bool count_entries(job_file *jobs, written_job *written, error *err) {
    written->first_entry = jobs->entry_count;
    written->entry_count = written->sweep != NULL ? written->sweep->entry_count : 1;
    if (capped_add(jobs->entry_count, written->entry_count) > LIMIT_SWEEP_POINTS) {
        return fail_at(
            err, written->sweep != NULL ? written->sweep->written->place : written->map->place,
            "the file has more jobs and sweep points than the limit of %s",
            format_count(LIMIT_SWEEP_POINTS).text);
    }
    jobs->entry_count += written->entry_count;
    return arena_check_room(&jobs->arena, (uint64_t)jobs->entry_count * ENTRY_BYTES, err)
           || fail_near(err, written->map->place);
}

static bool read_jobs(job_file *jobs, const node *list, error *err) {
    jobs->written = ARENA_ARRAY(&jobs->arena, written_job, list->count);
    for (uint32_t i = 0; i < list->count; i++) {
        written_job *written = &jobs->written[jobs->job_count++];
        written->map = list->items[i];
        written->digest = node_digest((digest){0}, written->map);
        if (!fields_check_tree(written->map, GROUP_JOB, note_map, jobs, err)
            || !count_entries(jobs, written, err)) {
            return false;
        }
        const node *parent = node_find(node_find(written->map, "start"), "job");
        if (parent != NULL) {
            *ARENA_PUSH(&jobs->arena, written->links, written->link_count) =
                (written_link){parent, NULL};
        }
    }
    return true;
}

/* A listed point is named in its own written order, which need not be the sweep's. */
static void note_order(job_file *jobs, uint32_t entry) {
    const job_entry *point = &jobs->entries[entry];
    arena passing = {0};
    const char *ordered = sweep_ordered_name(point->sweep, point, &passing);
    if (strcmp(ordered, point->name) != 0) {
        name_table_add(&jobs->reordered_points, arena_string(&jobs->arena, ordered), entry);
    }
    arena_free(&passing);
}

static bool add_entry(job_file *jobs, uint32_t job_index, uint32_t entry, error *err) {
    const job_sweep *s = jobs->entries[entry].sweep;
    const char *name = jobs->entries[entry].name;
    jobs->entries[entry].written = job_index;
    if (name_table_add(&jobs->entry_names, name, entry) != NO_INDEX && s != NULL) {
        return fail_at(err, node_item(s->written, entry - s->first_entry)->place,
                       "the sweep has the point \"%s\" twice", name);
    }
    if (s != NULL && s->axes == NULL) {
        note_order(jobs, entry);
    }
    return true;
}

static bool make_all_entries(job_file *jobs, error *err) {
    jobs->entries = ARENA_ARRAY(&jobs->arena, job_entry, jobs->entry_count);
    name_table_reserve(&jobs->entry_names, jobs->entry_count);
    bool ok = true;
    for (uint32_t i = 0; ok && i < jobs->job_count; i++) {
        const written_job *written = &jobs->written[i];
        job_entry *first = &jobs->entries[written->first_entry];
        first->name = written->name;
        ok = written->sweep == NULL || sweep_make_points(written->sweep, &jobs->arena, first, err);
        for (uint32_t k = 0; ok && k < written->entry_count; k++) {
            ok = add_entry(jobs, i, written->first_entry + k, err);
        }
    }
    return ok;
}

/* The file ----------------------------------------------------------------------------------- */

static bool read_root(job_file *jobs, const node *root, const job_overrides *overrides,
                      error *err) {
    if (root->kind == NODE_EMPTY) {
        return fail_at(err, root->place, "the file is empty; a job file has a list under \"jobs\"");
    }
    fields top;
    jobs->input_hashes = node_find(root, INPUT_HASHES_KEY);
    return check_version(root, err) && fields_read(root, GROUP_FILE, &top, err)
           && read_top_level(jobs, &top, overrides, err) && read_jobs(jobs, top.at[KEY_JOBS], err)
           && make_all_entries(jobs, err) && links_connect(jobs, err)
           && selection_apply(jobs, overrides, err);
}

/* Without `bytes`, reads the path. The file lives in the arena that it holds. */
bool job_file_parse(const char *path, const void *bytes, size_t length,
                    const job_overrides *overrides, job_file **out, error *err) {
    arena first = {0};
    job_file *jobs = ARENA_NEW(&first, job_file);
    jobs->arena = first;
    arena *a = &jobs->arena;
    jobs->job_names.arena = jobs->entry_names.arena = jobs->reordered_points.arena = a;
    jobs->path = arena_string(a, path);
    a->most_bytes = overrides != NULL ? overrides->most_bytes : 0;
    const node *root = NULL;
    bool ok = (bytes != NULL ? document_parse(jobs->path, bytes, length, a, &root, err)
                             : document_load(jobs->path, NULL, a, &root, err))
              && read_root(jobs, root, overrides != NULL ? overrides : &(job_overrides){0}, err);
    *out = ok ? jobs : NULL;
    job_file_close(ok ? NULL : jobs);
    return ok;
}

bool job_file_load(const char *path, const job_overrides *overrides, job_file **out, error *err) {
    overrides = overrides != NULL ? overrides : &(job_overrides){0};
    return job_file_parse(path, overrides->text, overrides->text_bytes, overrides, out, err);
}

budget job_file_peek_budget(const char *path, const job_overrides *overrides, arena *a) {
    budget found = {0};
    const node *root = NULL;
    error left_to_the_load;
    if (!document_load(path, "budget", a, &root, &left_to_the_load)
        || !read_budget(node_find(root, "budget"), a, &found, &left_to_the_load)) {
        found = (budget){0};
    }
    override_budget(&found, overrides, a);
    return found;
}

void job_file_close(job_file *jobs) {
    if (jobs != NULL) {
        arena a = jobs->arena;
        arena_free(&a);
    }
}

digest job_entry_digest(const job_file *jobs, uint32_t entry) {
    const written_job *written = &jobs->written[jobs->entries[entry].written];
    digest sum = digest_add_string(written->digest, jobs->entries[entry].name);
    sum = digest_add_string(sum, jobs->device != NULL ? jobs->device : "");
    for (int part = 0; part < BUDGET_PART_COUNT; part++) {
        sum = digest_add_u64(sum, jobs->budget.parts[part].bytes);
    }
    for (uint32_t i = 0; i < jobs->setting_count; i++) {
        const setting *set = &jobs->settings[i];
        bool only_selects = sweep_find_param(jobs->entries[entry].sweep, set->name) != NO_INDEX;
        if (!only_selects && entry - set->entries.first < set->entries.count
            && (strcmp(set->name, "steps") == 0
                || node_find(node_find(written->map, "params"), set->name) != NULL)) {
            sum = node_digest(digest_add_string(sum, set->name), &set->value);
        }
    }
    return sum;
}
