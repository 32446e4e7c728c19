#include "load/job_file_inside.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/units.h"
#include "load/settings.h"
#include "yaml/document.h"

#include <stdlib.h>
#include <string.h>

enum { FILE_VERSION = 1 };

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

static bool read_top_level(job_file *jobs, const fields *top, const job_overrides *overrides,
                           error *err) {
    arena *a = &jobs->inside->arena;
    jobs->folder = path_folder(a, jobs->path);
    jobs->results = path_join(a, jobs->folder, "results");
    if (!read_path(top->at[KEY_RESULTS], jobs->folder, a, &jobs->results, err)
        || !read_budget(top->at[KEY_FILE_BUDGET], a, &jobs->budget, err)) {
        return false;
    }
    for (int part = 0; part < BUDGET_PART_COUNT; part++) {
        budget_cap cap = overrides->budget.parts[part];
        if (cap.origin != NULL) {
            jobs->budget.parts[part] = (budget_cap){cap.bytes, arena_string(a, cap.origin)};
        }
    }
    if (overrides->device != NULL) {
        jobs->device = jobs->inside->device_override = arena_string(a, overrides->device);
    } else if (top->at[KEY_FILE_DEVICE] != NULL) {
        jobs->device = top->at[KEY_FILE_DEVICE]->text;
    }
    return true;
}

/* Jobs --------------------------------------------------------------------------------------- */

static bool start_job(job_file_inside *inside, written_job *written, const fields *f, error *err) {
    const node *name = f->at[KEY_NAME];
    if (!check_file_name(name, "a job", err)) {
        return false;
    }
    written->name = name->text;
    uint32_t other = name_table_add(&inside->job_names, name->text, inside->job_count - 1);
    if (other != NO_INDEX) {
        return fail_at(err, name->place, "the job on line %" PRIu32 " is named \"%s\" too",
                       inside->jobs[other].map->place.line, name->text);
    }
    return f->at[KEY_SWEEP] == NULL
           || sweep_read(name->text, f->at[KEY_SWEEP], &inside->arena, &written->sweep, err);
}

/* Sees each map of the newest job, the job's own first. */
static bool note_map(void *context, key_group group, const fields *f, error *err) {
    job_file_inside *inside = context;
    written_job *written = &inside->jobs[inside->job_count - 1];
    if (group == GROUP_INPUT && f->at[KEY_JOB] != NULL) {
        *ARENA_PUSH(&inside->arena, written->links, written->link_count) =
            (written_link){f->at[KEY_JOB], f->at[KEY_OUTPUT]};
    }
    return group != GROUP_JOB || start_job(inside, written, f, err);
}

static bool count_entries(job_file *jobs, written_job *written, error *err) {
    uint64_t count = written->sweep != NULL ? written->sweep->point_count : 1;
    if (capped_add(jobs->entry_count, count) > LIMIT_SWEEP_POINTS) {
        return fail_at(
            err, written->sweep != NULL ? written->sweep->written->place : written->map->place,
            "the file has more jobs and sweep points than the limit of %s",
            format_count(LIMIT_SWEEP_POINTS).text);
    }
    written->first_entry = jobs->entry_count;
    written->entry_count = (uint32_t)count;
    jobs->entry_count += written->entry_count;
    return true;
}

static bool read_jobs(job_file *jobs, const node *list, error *err) {
    job_file_inside *inside = jobs->inside;
    inside->jobs = ARENA_ARRAY(&inside->arena, written_job, list->count);
    for (uint32_t i = 0; i < list->count; i++) {
        written_job *written = &inside->jobs[inside->job_count++];
        written->map = list->items[i];
        written->digest = node_digest((digest){0}, written->map);
        if (!fields_check_tree(written->map, GROUP_JOB, &(fields_visitor){note_map, inside}, err)
            || !count_entries(jobs, written, err)) {
            return false;
        }
    }
    return true;
}

/* A listed point is named in its own written order, which need not be the sweep's. */
static void note_order(job_file_inside *inside, uint32_t entry) {
    const job_entry *point = &inside->entries[entry];
    arena passing = {0};
    const char *ordered = sweep_ordered_name(point->sweep, point, &passing);
    if (strcmp(ordered, point->name) != 0) {
        name_table_add(&inside->reordered_points, arena_string(&inside->arena, ordered), entry);
    }
    arena_free(&passing);
}

static bool make_entries(job_file_inside *inside, const written_job *written, error *err) {
    job_entry *first = &inside->entries[written->first_entry];
    sweep *s = written->sweep;
    if (s == NULL) {
        first->name = written->name;
        name_table_add(&inside->entry_names, first->name, written->first_entry);
        return true;
    }
    s->shown.first_entry = written->first_entry;
    s->shown.entry_count = written->entry_count;
    if (!sweep_make_points(s, &inside->arena, first, err)) {
        return false;
    }
    for (uint32_t i = 0; i < written->entry_count; i++) {
        if (name_table_add(&inside->entry_names, first[i].name, written->first_entry + i)
            != NO_INDEX) {
            return fail_at(err, node_item(s->written, i)->place,
                           "the sweep has the point \"%s\" twice", first[i].name);
        }
        if (s->axes == NULL) {
            note_order(inside, written->first_entry + i);
        }
    }
    return true;
}

static bool make_all_entries(job_file *jobs, error *err) {
    job_file_inside *inside = jobs->inside;
    jobs->entries = inside->entries = ARENA_ARRAY(&inside->arena, job_entry, jobs->entry_count);
    name_table_reserve(&inside->entry_names, jobs->entry_count);
    for (uint32_t i = 0; i < inside->job_count; i++) {
        if (!make_entries(inside, &inside->jobs[i], err)) {
            return false;
        }
    }
    return true;
}

/* The file ----------------------------------------------------------------------------------- */

static bool read_root(job_file *jobs, const node *root, const job_overrides *overrides,
                      error *err) {
    if (root->kind == NODE_EMPTY) {
        return fail_at(err, root->place, "the file is empty; a job file has a list under \"jobs\"");
    }
    const job_overrides none = {0};
    overrides = overrides != NULL ? overrides : &none;
    fields top;
    return check_version(root, err) && fields_read(root, GROUP_FILE, &top, err)
           && read_top_level(jobs, &top, overrides, err) && read_jobs(jobs, top.at[KEY_JOBS], err)
           && make_all_entries(jobs, err) && links_connect(jobs, err)
           && selection_apply(jobs, overrides, err);
}

/* The file lives in the arena that it holds. */
static job_file *new_file(const char *path) {
    arena a = {0};
    job_file *jobs = ARENA_NEW(&a, job_file);
    job_file_inside *inside = jobs->inside = ARENA_NEW(&a, job_file_inside);
    jobs->path = arena_string(&a, path);
    inside->arena = a;
    inside->job_names.arena = inside->entry_names.arena = &inside->arena;
    inside->reordered_points.arena = &inside->arena;
    return jobs;
}

static bool hand_over(job_file *jobs, bool is_sound, job_file **out) {
    *out = is_sound ? jobs : NULL;
    job_file_close(is_sound ? NULL : jobs);
    return is_sound;
}

bool job_file_load(const char *path, const job_overrides *overrides, job_file **out, error *err) {
    job_file *jobs = new_file(path);
    const node *root = NULL;
    bool ok = document_load(jobs->path, &jobs->inside->arena, &root, err)
              && read_root(jobs, root, overrides, err);
    return hand_over(jobs, ok, out);
}

bool job_file_parse(const char *path, const void *bytes, size_t length,
                    const job_overrides *overrides, job_file **out, error *err) {
    job_file *jobs = new_file(path);
    const node *root = NULL;
    bool ok = document_parse(jobs->path, bytes, length, &jobs->inside->arena, &root, err)
              && read_root(jobs, root, overrides, err);
    return hand_over(jobs, ok, out);
}

void job_file_close(job_file *jobs) {
    if (jobs != NULL) {
        arena a = jobs->inside->arena;
        arena_free(&a);
    }
}

uint32_t job_file_find(const job_file *jobs, const char *name) {
    return name_table_find(&jobs->inside->entry_names, name);
}

const written_job *written_job_of(const job_file *jobs, uint32_t entry) {
    const job_entry *e = &jobs->entries[entry];
    const char *name = e->sweep != NULL ? e->sweep->name : e->name;
    return &jobs->inside->jobs[name_table_find(&jobs->inside->job_names, name)];
}

digest job_entry_digest(const job_file *jobs, uint32_t entry) {
    const written_job *written = written_job_of(jobs, entry);
    digest sum = digest_add_string(written->digest, jobs->entries[entry].name);
    sum = digest_add_string(sum, jobs->device != NULL ? jobs->device : "");
    for (int part = 0; part < BUDGET_PART_COUNT; part++) {
        sum = digest_add_u64(sum, jobs->budget.parts[part].bytes);
    }
    for (uint32_t i = 0; i < jobs->inside->setting_count; i++) {
        const setting *set = &jobs->inside->settings[i];
        bool only_selects = sweep_find_param(jobs->entries[entry].sweep, set->name) != NO_INDEX;
        if (!only_selects
            && (strcmp(set->name, "steps") == 0
                || node_find(node_find(written->map, "params"), set->name) != NULL)) {
            sum = node_digest(digest_add_string(sum, set->name), &set->value);
        }
    }
    return sum;
}
