#include "admit/needed_files.h"

#include "source/source_files.h"
#include "store/file_names.h"

static void add(needed_files *needed, const prepared *p, const char *path) {
    arena *a = &p->workload->arena;
    if (path != NULL) {
        *ARENA_PUSH(a, needed->files, needed->count) =
            (needed_file){arena_string(a, path), arena_string(a, p->subject)};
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
        add(needed, p, j->buffers[i].start == START_FILE ? j->buffers[i].input.path : NULL);
    }
    for (uint32_t i = 0; i < j->stage_count; i++) {
        add(needed, p, j->stages[i]->kind == STAGE_READ ? j->stages[i]->read.input.path : NULL);
    }
    bool has_source = prepare_source(p, &ignored);
    for (uint32_t program = 0; has_source && program <= j->program_count; program++) {
        const program_source_files *files = program_source_of(&p->source->source, program)->files;
        for (uint32_t i = 0; i < files->count; i++) {
            add(needed, p, files->files[i]->is_built_in ? NULL : files->files[i]->path);
        }
    }
}

static void gather(needed_files *needed, workload *w) {
    for (uint32_t i = 0; i < w->file->entry_count; i++) {
        if (!workload_same_sweep(w, i - 1, i)) { /* a path does not depend on a param */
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
