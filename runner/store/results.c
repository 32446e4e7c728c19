/* 1. Nothing changes until a checkpoint and the outputs that it records have been checked.
 * 2. "Done" and the newer checkpoints are durably gone before any output is cut back.
 * 3. Outputs are durable before the checkpoint or the "done" that records them.
 * 4. After a failure nothing more is written, nor once the lock has left the folder. */
#include "store/results.h"

#include "base/checked.h"
#include "store/checkpoint_files.h"
#include "store/folder.h"
#include "store/history/changed_outputs.h"
#include "store/stored_file.h"
#include "store/writer.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Stack and scratch memory while opening, the list of kept checkpoints, and the libraries' code. */
#define OPENING_BYTES (384 * KIB)
#define RESTORE_CACHED_BYTES (16 * MIB)

struct results {
    const folder_lock *lock;
    const file *folder;
    output_files *files;
    writer *writer;
    checkpoint_writer checkpoints;
    stored_progress progress;
    unsigned char *record;
    /* The state that is being restored. */
    uint64_t checked_generation;
    restored_state resumed, written;
    file_name source_name;
    file source;
    uint64_t source_offset;
    uint64_t source_left_bytes;
};

uint64_t results_memory_bytes(const output_spec *outputs, uint32_t output_count) {
    uint64_t own_bytes = sizeof(results) + OPENING_BYTES + writer_memory_bytes()
                         + progress_bound_bytes(output_count)
                         + output_count * sizeof(output_progress);
    return capped_add(own_bytes, output_files_memory_bytes(outputs, output_count));
}

uint64_t results_output_disk_bytes(const output_spec *output, uint64_t frames) {
    return output_files_disk_bytes(output, frames);
}

uint64_t results_checkpoint_disk_bytes(uint64_t state_bytes, uint32_t output_count) {
    return capped_add(state_bytes, progress_bound_bytes(output_count));
}

/* Opening ------------------------------------------------------------------------------------ */

static int by_name(const void *a, const void *b) {
    return strcmp(((const restored_output *)a)->name, ((const restored_output *)b)->name);
}

static restored_state describe_state(const stored_progress *p, arena *a) {
    restored_output *outputs = ARENA_ARRAY(a, restored_output, p->output_count);
    for (uint32_t i = 0; i < p->output_count; i++) {
        const output_spec *spec = &p->outputs[i].spec;
        outputs[i] = (restored_output){arena_string(a, spec->name), spec->window_bytes};
    }
    qsort(outputs, p->output_count, sizeof *outputs, by_name);
    return (restored_state){p->mark.state_bytes, outputs, p->output_count};
}

static results *new_results(const results_request *request, arena *a) {
    results *r = ARENA_NEW(a, results);
    const char *made_on = request->made_on != NULL ? request->made_on : "";
    r->lock = request->lock;
    r->folder = &request->lock->folder;
    r->checkpoints = checkpoint_writer_new(r->folder, request->keeping, a);
    r->progress = (stored_progress){
        .identity = request->identity,
        .made_on = arena_copy(a, made_on, strnlen(made_on, PROGRESS_MADE_ON_BYTES)),
        .outputs = ARENA_ARRAY(a, output_progress, request->output_count),
        .output_count = request->output_count,
    };
    r->files = output_files_new(r->folder, request->outputs, &r->progress, a);
    r->written = describe_state(&r->progress, a);
    r->record = arena_alloc(a, record_encode(&CHECKPOINT_RECORD, &r->progress, NULL), 1);
    return r;
}

/* Whether a checkpoint is this job's and sound, and the outputs reach it. */
static bool take_up(const void *context, const stored_progress *head, error *err) {
    const results *r = context;
    arena a = {0};
    stored_progress merged;
    bool is_sound = (digest_equal(head->identity, r->progress.identity)
                     || fail(err, ERROR_INPUT, "%s belongs to a different job", head->source.path))
                    && changed_outputs_merge(r->folder, head, &r->progress, &a, &merged, err)
                    && output_files_reopen(r->files, &merged, err)
                    && checkpoint_check_state(r->folder, checkpoint_facts_of(head), err);
    arena_free(&a);
    return is_sound;
}

static void warn_if_elsewhere(const results *r, const stored_progress *head, const logger *log) {
    if (strcmp(head->made_on, r->progress.made_on) != 0
        || strcmp(head->source.version, CLRUNNER_VERSION) != 0) {
        log_warning(log,
                    "the checkpoint was made by clrunner %s on %s, and this is clrunner %s on %s; "
                    "the results may differ from an unbroken run's",
                    head->source.version, head->made_on, CLRUNNER_VERSION, r->progress.made_on);
    }
}

static checkpoint_facts choose_older(const results *r, const checkpoint_list *list, arena *a) {
    for (uint32_t i = 0; i < list->count; i++) {
        stored_progress head;
        error ignored;
        if (list->generations[i] < r->checkpoints.newest.generation
            && progress_read(r->folder, list->generations[i], a, &head, &ignored)
            && digest_equal(head.identity, r->progress.identity)) {
            return checkpoint_facts_of(&head);
        }
    }
    return (checkpoint_facts){0};
}

static bool resume(results *r, const results_request *request, const checkpoint_list *list,
                   arena *lasting, arena *a, checkpoint_mark *mark, error *err) {
    stored_progress head;
    if (!checkpoint_choose(r->folder, list, take_up, r, request->log, a, &head, err)) {
        return false;
    }
    *mark = head.mark;
    folder_state state = {.stage = STORED_STOPPED, .step = mark->step};
    bool finished = false;
    if (!folder_is_finished(r->folder->path, &state, request->steps, &finished, err)) {
        return false;
    }
    warn_if_elsewhere(r, &head, request->log);
    r->checkpoints.newest = checkpoint_facts_of(&head);
    r->checkpoints.older = choose_older(r, list, a);
    r->checked_generation = head.generation;
    r->resumed = describe_state(&head, lasting);
    return results_restore_again(r, err)
           && changed_outputs_record(r->folder, &head, &r->progress, a, err)
           && checkpoint_forget_others(&r->checkpoints, head.generation != list->generations[0],
                                       err);
}

static bool start_afresh(results *r, error *err) {
    return (!file_exists_in(r->folder, LAYOUT_DONE) && !file_exists_in(r->folder, LAYOUT_FAILED))
           || checkpoint_forget_others(&r->checkpoints, false, err);
}

bool results_open(const results_request *request, arena *a, results **out, bool *resumed,
                  checkpoint_mark *mark, error *err) {
    results *r = new_results(request, a);
    checkpoint_list list = {0};
    arena scratch = {0};
    *mark = (checkpoint_mark){0};
    bool ok = lock_check(r->lock, err) && checkpoint_find(r->folder, false, &list, err)
              && (list.count > 0 ? resume(r, request, &list, a, &scratch, mark, err)
                                 : start_afresh(r, err))
              && output_files_cut_back(r->files, err)
              && writer_start(r->lock, r->files, a, &r->writer, err);
    arena_free(&scratch);
    if (!ok) {
        results_close(r);
    }
    *resumed = list.count > 0;
    *out = ok ? r : NULL;
    return ok;
}

bool results_restore_again(results *r, error *err) {
    checkpoint_facts newest = r->checkpoints.newest;
    file_close(&r->source);
    r->source_name = layout_checkpoint(newest.generation);
    r->source_offset = newest.head_bytes;
    r->source_left_bytes = newest.state_bytes;
    return (newest.generation == r->checked_generation
            || checkpoint_check_state(r->folder, newest, err))
           && stored_open(&r->source, r->folder, r->source_name.text, 0, NULL, err);
}

const restored_state *results_restored_state(const results *r) {
    return r->checkpoints.newest.generation == r->checked_generation ? &r->resumed : &r->written;
}

const file *results_folder(const results *r) {
    return r->folder;
}

bool results_restore(results *r, void *bytes, uint64_t size_bytes, error *err) {
    if (size_bytes > r->source_left_bytes) {
        return fail(err, ERROR_INPUT, "%s holds less state than this job has",
                    file_path(&r->source).text);
    }
    if (bytes != NULL && !file_read_at(&r->source, bytes, size_bytes, r->source_offset, err)) {
        return false;
    }
    uint64_t cached_from = round_down(r->source_offset, RESTORE_CACHED_BYTES);
    r->source_offset += size_bytes;
    r->source_left_bytes -= size_bytes;
    if (r->source_offset - cached_from >= RESTORE_CACHED_BYTES) {
        file_drop_pages(&r->source, cached_from, r->source_offset - cached_from);
    }
    if (r->source_left_bytes == 0) {
        file_drop_pages(&r->source, 0, 0);
        file_close(&r->source);
    }
    return true;
}

/* Running ------------------------------------------------------------------------------------ */

uint64_t results_submit(results *r, const frame_piece *pieces, uint32_t count) {
    return writer_submit(r->writer, pieces, count);
}

bool results_wait(results *r, uint64_t ticket, error *err) {
    return writer_wait(r->writer, ticket, err);
}

/* Makes the outputs durable, and encodes the record that says how far they reach. Gives its size,
 * or 0 on failure. No run goes on from a failed state, so that leaves the outputs alone. */
static uint64_t secure_outputs(results *r, const checkpoint_mark *mark, const record_kind *kind,
                               error *err) {
    if (!mark->failed && !writer_secure(r->writer, mark->step, kind == &DONE_RECORD, err)) {
        return 0;
    }
    r->progress.mark = *mark;
    r->written.bytes = mark->state_bytes;
    r->progress.recorded_at = time(NULL);
    return record_encode(kind, &r->progress, r->record);
}

bool results_checkpoint_begin(results *r, const checkpoint_mark *mark, error *err) {
    uint64_t record_bytes =
        secure_outputs(r, mark, mark->failed ? &FAILURE_RECORD : &CHECKPOINT_RECORD, err);
    return (record_bytes > 0
            && checkpoint_begin(&r->checkpoints, mark, r->record, record_bytes, err))
           || writer_fail(r->writer, err);
}

bool results_checkpoint_write(results *r, const void *bytes, uint64_t size_bytes, error *err) {
    return stream_append(&r->checkpoints.draft, bytes, size_bytes, err)
           || writer_fail(r->writer, err);
}

bool results_checkpoint_commit(results *r, error *err) {
    return writer_wait(r->writer, 0, err)
           && ((lock_check(r->lock, err) && checkpoint_commit(&r->checkpoints, err))
               || writer_fail(r->writer, err));
}

void results_last_step(results *r, uint64_t step) {
    output_files_set_last_step(r->files, step);
}

bool results_finish(results *r, const checkpoint_mark *mark, error *err) {
    uint64_t record_bytes = secure_outputs(r, mark, &DONE_RECORD, err);
    return (record_bytes > 0
            && file_replace_in(r->folder, LAYOUT_DONE, r->record, record_bytes, FILE_DURABLE, err))
           || writer_fail(r->writer, err);
}

void results_close(results *r) {
    if (r == NULL) {
        return;
    }
    if (r->writer != NULL) {
        writer_stop(r->writer);
        r->writer = NULL;
    }
    output_files_close(r->files);
    stream_close(&r->checkpoints.draft);
    file_close(&r->source);
}
