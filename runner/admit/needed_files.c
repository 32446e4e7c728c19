#include "admit/needed_files.h"

#include "source/source_files.h"
#include "store/file_names.h"

#include <stdlib.h>
#include <string.h>

static void add(needed_files *needed, const prepared *p, const char *path) {
    arena *a = &p->workload->arena;
    if (path != NULL && name_table_find(&needed->paths, path) == NO_INDEX) {
        needed_file *added = ARENA_PUSH(a, needed->files, needed->count);
        *added = (needed_file){arena_string(a, path), arena_string(a, p->subject)};
        name_table_add(&needed->paths, added->path, 0);
    }
}

/* Of a pattern's many files, only those among the results are worth a closer look. */
static void add_input(needed_files *needed, prepared *p, const char *path) {
    bool is_new = path != NULL && name_table_find(&needed->paths, path) == NO_INDEX;
    char results[LIMIT_PATH_BYTES], target[LIMIT_PATH_BYTES];
    file_matches files;
    error ignored;
    add(needed, p, path);
    if (!is_new || !path_is_pattern(path) || realpath(p->workload->results, results) == NULL
        || !file_pattern_match(path, &p->arena, &files, &ignored)) {
        return;
    }
    for (uint32_t i = 0; i < files.count; i++) {
        path_text one = file_match_path(&files, i);
        if (realpath(one.text, target) != NULL && strncmp(target, results, strlen(results)) == 0) {
            add(needed, p, one.text);
        }
    }
}

/* Of a job that has a fault, as much as can be learnt. */
static void add_job(needed_files *needed, prepared *p) {
    error ignored;
    add(needed, p, p->workload->file->path);
    if (!prepare_resolve(p, &ignored)) {
        return;
    }
    const job *j = p->job;
    add(needed, p,
        j->start.results != NULL ? path_join(&p->arena, j->start.results, LAYOUT_CLAIM) : NULL);
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        add_input(needed, p, j->buffers[i].start == START_FILE ? j->buffers[i].input.path : NULL);
    }
    for (uint32_t i = 0; i < j->stage_count; i++) {
        add_input(needed, p,
                  j->stages[i]->kind == STAGE_READ ? j->stages[i]->read.input.path : NULL);
    }
    bool has_source = prepare_source(p, &ignored);
    for (uint32_t program = 0; has_source && program <= j->program_count; program++) {
        const program_source_files *files = program_source_of(&p->source->source, program)->files;
        for (uint32_t i = 0; i < files->count; i++) {
            add(needed, p, files->files[i]->is_built_in ? NULL : files->files[i]->path);
        }
    }
}

static bool sweeps_text(const job_sweep *s) {
    return memchr(s->is_text, true, s->param_count) != NULL;
}

/* A path depends on no param but text. */
static void gather(needed_files *needed, workload *w) {
    needed->paths.arena = &w->arena;
    for (uint32_t i = 0; i < w->file->entry_count; i++) {
        if (!workload_same_sweep(w, i - 1, i) || sweeps_text(w->file->entries[i].sweep)) {
            prepared *p = prepare_open(w, i);
            add_job(needed, p);
            prepare_close(p);
        }
    }
}

bool needed_files_check(needed_files *needed, prepared *p, error *err) {
    if (!p->supervisor->options->restart || p->record->restarted || !file_exists(p->folder)) {
        return true;
    }
    if (needed->count == 0) {
        gather(needed, p->workload);
    }
    folder_request request = prepare_folder_request(p);
    return folder_check_unneeded(&request, needed->files, needed->count, err)
           || fail_within(err, "%s", p->subject);
}
