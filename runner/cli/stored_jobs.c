#include "cli/stored_jobs.h"

#include "store/file_names.h"
#include "store/history/source_folder.h"
#include "supervisor/listing.h"

#include <stdlib.h>
#include <string.h>

/* As in results/LABEL/SWEEP/POINT. */
#define MOST_LEVELS 4

typedef struct {
    const invocation *call;
    stored_jobs *out;
    uint32_t last_entry;
} search;

static void add(const search *s, stored_job one) {
    *ARENA_PUSH(s->call->arena, s->out->items, s->out->count) = one;
}

/* With a job file ---------------------------------------------------------------------------- */

static const output_list *copy_outputs(const job *j, arena *a) {
    output_spec *specs = ARENA_ARRAY(a, output_spec, j->output_count);
    for (uint32_t i = 0; i < j->output_count; i++) {
        specs[i] = j->outputs[i].spec;
        specs[i].name = arena_string(a, specs[i].name);
    }
    output_list *list = ARENA_NEW(a, output_list);
    *list = (output_list){specs, j->output_count};
    return list;
}

/* The points of a sweep share what they can, since there may be a million. */
static void add_listed(void *context, const service_job *one) {
    search *s = context;
    arena *a = s->call->arena;
    const job_sweep *sweep = one->file->entries[one->entry].sweep;
    bool goes_on = sweep != NULL && s->out->count > 0 && s->last_entry >= sweep->first_entry
                   && s->last_entry < one->entry
                   && strcmp(s->out->items[s->out->count - 1].results, one->results) == 0;
    stored_job made = goes_on ? s->out->items[s->out->count - 1]
                              : (stored_job){.results = arena_string(a, one->results),
                                             .outputs = copy_outputs(one->job, a)};
    made.name = made.part = arena_string(a, one->name);
    made.own_name = made.name + strlen(made.name) - strlen(one->job->name);
    made.folder = arena_string(a, one->folder);
    made.steps = one->job->steps;
    made.texts = NULL;
    made.text_count = 0;
    for (uint32_t i = 0; sweep != NULL && i < sweep->param_count; i++) {
        const char *value = one->file->entries[one->entry].values[i];
        if (sweep->is_text[i] && value != NULL) {
            *ARENA_PUSH(a, made.texts, made.text_count) =
                (swept_text){arena_string(a, sweep->params[i]), arena_string(a, value)};
        }
    }
    s->last_entry = one->entry;
    add(s, made);
}

/* Without one -------------------------------------------------------------------------------- */

bool stored_jobs_is_job_folder(const char *path) {
    return file_exists_in(FOLDER_AT(path), LAYOUT_CLAIM);
}

/* One that has lost its claim is still found, so that `verify` can say so. */
static bool holds_a_job(const char *path) {
    return stored_jobs_is_job_folder(path) || file_exists_in(FOLDER_AT(path), LAYOUT_NEWEST)
           || file_exists_in(FOLDER_AT(path), LAYOUT_DONE);
}

static bool is_sweep_folder(const char *path) {
    return file_exists_in(FOLDER_AT(path), LAYOUT_HIDDEN) && !holds_a_job(path);
}

/* Folders that cannot be read are passed over: they may be anybody's. */
static void find_below(const search *s, const char *path, const char *part, uint32_t level) {
    arena *a = s->call->arena;
    if (holds_a_job(path)) {
        add(s, (stored_job){.folder = path, .part = part});
        return;
    }
    bool ok = level < MOST_LEVELS;
    error ignored;
    for (file_listing l = {.path = path}; file_listing_next(&l, &ok, &ignored);) {
        if (l.name[0] != '.' && listing_is_folder(path_format("%s/%s", path, l.name).text)) {
            find_below(s, path_join(a, path, l.name), path_join(a, part, l.name), level + 1);
        }
    }
}

static int by_part(const void *a, const void *b) {
    return strverscmp(((const stored_job *)a)->part, ((const stored_job *)b)->part);
}

/* The last runner's. A job that is done has had all that it wanted. */
static uint64_t recorded_steps(const stored_job *one) {
    arena a = {0};
    job_status recorded = status_recorded(one->results, one->own_name, &a);
    folder_state stored;
    error ignored;
    bool is_done = stored_job_inspect(one, &a, &stored, &ignored) && stored.stage == STORED_DONE;
    arena_free(&a);
    if (is_done) {
        return stored.ended ? max_u64(recorded.steps, stored.step) : stored.step;
    }
    return recorded.state != STATE_PENDING ? recorded.steps : STEPS_UNKNOWN;
}

static bool is_chosen(const job_overrides *overrides, const char *name, bool *used) {
    bool chosen = overrides->only_count == 0;
    for (uint32_t i = 0; i < overrides->only_count; i++) {
        const char *wanted = overrides->only[i];
        size_t length = strlen(wanted) - (wanted[strlen(wanted) - 1] == '/');
        if (strncmp(name, wanted, length) == 0 && (name[length] == '\0' || name[length] == '/')) {
            chosen = used[i] = true;
        }
    }
    return chosen;
}

/* A job is named by its folder, and a point by its sweep's too, as a job file would name them. */
static bool name_and_choose(const search *s, const char *path, error *err) {
    arena *a = s->call->arena;
    char *real = arena_alloc(a, PATH_MAX, 1);
    if (realpath(path, real) == NULL) {
        return fail_errno(err, ERROR_SYSTEM, "cannot look at %s", path);
    }
    const char *results = holds_a_job(real) ? path_folder(a, real) : real;
    results = is_sweep_folder(results) ? path_folder(a, results) : results;
    const char *above = real + strlen(results);
    above += *above == '/';
    const job_overrides *overrides = &s->call->service.overrides;
    bool *used = ARENA_ARRAY(a, bool, overrides->only_count);
    uint32_t found = s->out->count;
    qsort(s->out->items, found, sizeof *s->out->items, by_part);
    s->out->count = 0;
    for (uint32_t i = 0; i < found; i++) {
        stored_job one = s->out->items[i];
        one.results = results;
        one.name = one.own_name = one.part[0] != '\0' ? path_join(a, above, one.part) : above;
        if (is_chosen(overrides, one.name, used)) {
            one.steps = recorded_steps(&one);
            s->out->items[s->out->count++] = one;
        }
    }
    for (uint32_t i = 0; i < overrides->only_count; i++) {
        if (!used[i]) {
            return fail(err, ERROR_INPUT, "--only %.500s: %s holds no job of that name",
                        overrides->only[i], path);
        }
    }
    return true;
}

static bool check_options(const service_options *options, error *err) {
    return (options->out == NULL && options->overrides.set_count == 0)
           || fail(err, ERROR_INPUT, "%s is for a job file, and %s holds results; leave it out",
                   options->out != NULL ? "--out" : "--set", options->path);
}

static bool may_be_results(const char *path, arena *a) {
    listing files;
    error ignored;
    return listing_is_folder(path)
           && (stored_jobs_is_job_folder(path)
               || (listing_read(path, a, &files, &ignored) && files.count == 0));
}

exit_status stored_jobs_find(const invocation *call, stored_jobs *out) {
    *out = (stored_jobs){0};
    search s = {.call = call, .out = out};
    char *path = arena_string(call->arena, call->service.path);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--) {
        path[end - 1] = '\0';
    }
    if (may_be_results(path, call->arena)) {
        find_below(&s, path, "", 0);
    }
    if (out->count == 0) {
        return service_list(&call->service, &(service_visitor){add_listed, &s});
    }
    error err;
    if (!check_options(&call->service, &err) || !name_and_choose(&s, path, &err)) {
        out->count = 0;
        return command_failure(call, &err);
    }
    return EXIT_DONE;
}

exit_status stored_jobs_require(const invocation *call, stored_jobs *out) {
    exit_status status = stored_jobs_find(call, out);
    return status == EXIT_DONE && out->count == 0 ? EXIT_BAD_INPUT : status;
}

const output_list *stored_job_outputs(const stored_job *one, arena *a) {
    return one->outputs != NULL ? one->outputs : source_folder_outputs(FOLDER_AT(one->folder), a);
}

bool stored_job_inspect(const stored_job *one, arena *a, folder_state *stored, error *err) {
    return folder_inspect_for(FOLDER_AT(one->folder), stored_job_outputs(one, a), a, stored, err);
}

job_status stored_job_status(const stored_job *one, arena *a, folder_state *stored) {
    job_status status =
        status_read(one->results, one->own_name, one->steps, stored_job_outputs(one, a), a, stored);
    status.name = one->name;
    return status;
}
