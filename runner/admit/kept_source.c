#include "admit/kept_source.h"

#include "base/text.h"
#include "job/job_identity.h"
#include "load/job_as_run.h"
#include "source/source_copy.h"
#include "store/claim.h"
#include "store/file_names.h"
#include "store/history/source_folder.h"
#include "supervisor/input_checks.h"
#include "yaml/document_writer.h"

#include <string.h>

#define HEADING                                                                                    \
    "# The job that made the results around this folder, as it last ran.\n"                        \
    "# To make them again: clrunner jobs.yaml --out FOLDER\n"

typedef struct {
    const prepared *job;
    arena *arena;
    index_list lineage;
    copied_files files;
    name_table input_paths;
    const node **inputs; /* path, hash, path, hash */
    uint32_t input_items;
} composer;

/* A job file would take a leading "~" for the home folder. */
static const node *paths_of(const char *const *paths, uint32_t count, arena *a) {
    const node **items = ARENA_ARRAY(a, const node *, count);
    for (uint32_t i = 0; i < count; i++) {
        bool needs_dot = paths[i][0] == '\0' || paths[i][0] == '~';
        items[i] = node_of_text(arena_printf(a, "%s%s", needs_dot ? "./" : "", paths[i]), a);
    }
    return count > 1 ? node_of_list(items, count, a) : count > 0 ? items[0] : NULL;
}

/* For a job that is itself such a copy. */
static void warn_if_changed(const prepared *p, const char *path, const char *hash) {
    const node *noted = node_find(p->workload->file->input_hashes, path);
    if (noted != NULL && noted->kind == NODE_TEXT && strcmp(noted->text, hash) != 0
        && inputs_first_warning(p->supervisor, hash)) {
        log_warning(p->supervisor->log,
                    "%s is not the file that %s was first run with, so the results may differ",
                    path, p->workload->file->path);
    }
}

static void note_input(composer *c, const char *path) {
    const workload *w = c->job->workload;
    arena *a = c->arena;
    for (uint32_t i = 0; path != NULL && i < w->input_count; i++) {
        if (strcmp(w->inputs[i].path, path) != 0) {
            continue;
        }
        const char *whole = path_as_run(path, a);
        const char *hash = arena_string(a, digest_hex(w->inputs[i].contents).text);
        if (name_table_add(&c->input_paths, whole, i) == NO_INDEX) {
            *ARENA_PUSH(a, c->inputs, c->input_items) = node_of_text(whole, a);
            *ARENA_PUSH(a, c->inputs, c->input_items) = node_of_text(hash, a);
            warn_if_changed(c->job, whole, hash);
        }
    }
}

static bool mentions(const void *names, const char *name) {
    return name_table_find(names, name) != NO_INDEX;
}

static bool labels_hold_word(const node *map, const char *word) {
    const node *buffers = node_find(map, "buffers");
    bool holds = node_holds_word(node_find(map, "time"), word);
    for (uint32_t i = 0; i < node_count(buffers); i++) {
        holds = holds || node_holds_word(node_find(node_value(buffers, i), "spacing"), word)
                || node_holds_word(node_find(node_value(buffers, i), "origin"), word);
    }
    return holds;
}

/* For a job whose `steps` is set. A param that only `steps` read is no part of the identity, and
 * left unread it would become one. So it goes, or if it must stay, `steps` goes on reading it. */
static const node *settle_step_params(const node *map, const job *j, const program_source *source,
                                      arena *a) {
    name_table names = program_source_all_names(source, a);
    name_table parts = {.arena = a};
    identity id = {0};
    job_identity_add(j, &(source_names){mentions, &names}, a, &id);
    for (uint32_t i = 0; i < id.count; i++) {
        name_table_add(&parts, id.parts[i].name, i);
    }
    const node *params = node_find(map, "params");
    text steps = {.arena = a};
    text_printf(&steps, "(%s)", node_find(map, "steps")->text);
    bool must_stay = false;
    for (const job_value *param = j->params; param < j->params + j->param_count; param++) {
        if (param->text == NULL
            && !mentions(&parts, arena_printf(a, "param \"%s\"", param->name))) {
            must_stay = must_stay || labels_hold_word(map, param->name)
                        || node_holds_word(node_find(map, "checkpoint"), param->name)
                        || node_holds_word(node_find(map, "sweep"), param->name);
            params = node_with(params, param->name, NULL, a);
            text_printf(&steps, " + 0 * floor(%s)", param->name);
        }
    }
    return must_stay ? node_with(map, "steps", node_of_text(text_string(&steps), a), a)
                     : node_with(map, "params", params, a);
}

/* `map` is a job or a program. Once an #include may be found in a folder, a file that came to the
 * top later could be found in its place. */
static const node *with_copies(composer *c, const node *map, const job *j,
                               const program_source *source, bool *may_lie_at_top) {
    arena *a = c->arena;
    copied_source copy = program_source_copy(j, source, *may_lie_at_top, &c->files);
    *may_lie_at_top = *may_lie_at_top && copy.folder_count == 0;
    map = copy.code != NULL
              ? node_with(map, "code", node_of_text(copy.code, a), a)
              : node_with(map, "source", paths_of(copy.sources, j->source_count, a), a);
    return node_with(map, "include", paths_of(copy.folders, copy.folder_count, a), a);
}

static const node *with_all_copies(composer *c, const node *map, const job *j,
                                   const program_source *source, bool is_first) {
    const node *programs = node_find(map, "programs");
    map = with_copies(c, map, j, source, &is_first);
    for (uint32_t i = 0; i < j->program_count; i++) {
        job alone = job_with_program(j, i + 1);
        const node *copied =
            with_copies(c, node_value(programs, i), &alone, &source->programs[i], &is_first);
        programs = node_with(programs, j->programs[i].name, copied, c->arena);
    }
    return node_with(map, "programs", programs, c->arena);
}

static bool add_job(composer *c, uint32_t entry, const job *j, const program_source *source,
                    const node **out, error *err) {
    arena *a = c->arena;
    const job_file *written = c->job->workload->file;
    if (!job_as_run(written, c->lineage, entry, a, out, err)) {
        return false;
    }
    if (node_find(*out, "steps") != node_find(written_map_of(written, entry), "steps")) {
        *out = settle_step_params(*out, j, source, a);
    }
    if (j->start.results != NULL && node_find(node_find(*out, "start"), "step") == NULL) {
        /* Those results may be taken further. */
        const node *step = node_of_text(arena_printf(a, "%" PRIu64, j->start.step), a);
        *out = node_with(*out, "start", node_with(node_find(*out, "start"), "step", step, a), a);
    }
    *out = with_all_copies(c, *out, j, source, entry == c->job->entry);
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        note_input(c, j->buffers[i].start == START_FILE ? j->buffers[i].input.path : NULL);
    }
    for (uint32_t i = 0; i < j->stage_count; i++) {
        note_input(c, j->stages[i]->kind == STAGE_READ ? j->stages[i]->read.input.path : NULL);
    }
    return true;
}

/* Its files are read only now, and may have been edited since it ran. */
static bool check_as_it_ran(const workload *w, const job *j, const program_source *source, arena *a,
                            error *err) {
    claim stored;
    if (!claim_read(FOLDER_AT(path_join(a, w->results, j->name)), LAYOUT_CLAIM, a, &stored, err)) {
        return true;
    }
    for (uint32_t i = 0; i < stored.identity.count; i++) {
        if (strcmp(stored.identity.parts[i].value, digest_hex(source->meaning).text) == 0) {
            return true;
        }
    }
    return fail(err, ERROR_INPUT, "the kernels of job \"%s\" have changed since it ran", j->name);
}

static bool add_earlier_job(composer *c, uint32_t entry, const node **out, error *err) {
    workload *w = c->job->workload;
    arena scratch = {0};
    const job *j = NULL;
    program_source source;
    bool ok = job_resolve(w->file, entry, &w->prober, &scratch, &j, err)
              && program_source_load(j, &scratch, &source, err)
              && check_as_it_ran(w, j, &source, &scratch, err)
              && add_job(c, entry, j, &source, out, err);
    arena_free(&scratch);
    return ok;
}

static bool compose(const prepared *p, arena *a, source_copy *out, error *err) {
    const job_file *written = p->workload->file;
    composer c = {p, a, job_lineage(written, p->entry, a), .files = {.names = {.arena = a}},
                  .input_paths = {.arena = a}};
    copied_files_add(&c.files, SOURCE_JOB_FILE, "");
    uint32_t last = c.lineage.count - 1;
    const node **jobs = ARENA_ARRAY(a, const node *, c.lineage.count);
    bool ok = add_job(&c, p->entry, p->job, &p->source->source, &jobs[last], err);
    for (uint32_t i = 0; ok && i < last; i++) {
        ok = add_earlier_job(&c, c.lineage.items[i], &jobs[i], err);
    }
    const node *hashes = c.input_items > 0 ? node_of_map(c.inputs, c.input_items / 2, a) : NULL;
    const node *top = node_with(job_file_as_run(written, a), INPUT_HASHES_KEY, hashes, a);
    const char *yaml = NULL;
    if (!ok
        || !document_write(node_with(top, "jobs", node_of_list(jobs, c.lineage.count, a), a), a,
                           &yaml, err)) {
        return false;
    }
    c.files.items[0].text = arena_printf(a, HEADING "%s", yaml);
    *out = (source_copy){identity_digest(&p->identity), p->job->steps,
                         ARENA_ARRAY(a, source_text, c.files.count), c.files.count,
                         job_output_specs(p->job, a)};
    for (uint32_t i = 0; i < out->count; i++) { /* the job file comes after what it names */
        copied_file f = c.files.items[out->count - 1 - i];
        out->files[i] = (source_text){f.name, f.text};
    }
    return true;
}

/* A sweep may have many small points, for which syncs would cost more than the work. The kernel
 * writes their copies within seconds, and `kept_source_mend` repairs what a power cut leaves. */
bool kept_source_write(const prepared *p, const folder_lock *lock, error *err) {
    arena a = {0};
    source_copy copy;
    bool is_point = p->workload->file->entries[p->entry].sweep != NULL;
    bool ok = true;
    if (compose(p, &a, &copy, err)) {
        ok = source_folder_write(&lock->folder, &copy, is_point ? FILE_QUICK : FILE_DURABLE, err);
    } else {
        log_warning(p->supervisor->log, "%s: its results keep no copy of it as it is now: %s",
                    p->subject, err->message);
    }
    arena_free(&a);
    return ok;
}

void kept_source_mend(const prepared *p) {
    const file *folder = FOLDER_AT(p->folder);
    source_copy kept;
    error err;
    digest now_is = identity_digest(&p->identity);
    /* Results without a copy get one only if it has to say that an output was removed. */
    bool is_current = source_folder_exists(folder)
                          ? source_folder_check(folder, &kept, &err)
                                && digest_equal(kept.identity, now_is)
                                && (p->stored.ended || kept.steps == p->job->steps)
                          : digest_equal(p->stored.identity, now_is);
    if (!p->identified || is_current) {
        return;
    }
    folder_lock lock = {0};
    lock_holder holder;
    folder_state now;
    arena a = {0};
    bool ok = lock_take(p->folder, &lock, &holder, &err)
              && folder_inspect_in(&lock.folder, &a, &now, &err)
              && (!digest_equal(now.identity, p->stored.identity) || now.step != p->stored.step
                  || kept_source_write(p, &lock, &err));
    if (!ok) {
        log_detail(p->supervisor->log, "%s: %s", p->subject, err.message);
    }
    lock_release(&lock);
    arena_free(&a);
}
