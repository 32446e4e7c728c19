#include "store/folder.h"

#include "base/checked.h"
#include "base/units.h"
#include "store/checkpoint_files.h"
#include "store/claim.h"
#include "store/stored_file.h"

#include <string.h>

path_text folder_output_path(const char *folder, const output_spec *output) {
    return layout_visible(folder, output, TRACK_DATA);
}

path_text folder_report_path(const char *folder) {
    return path_format("%s/" LAYOUT_REPORT, folder);
}

path_text folder_note_path(const char *folder, const char *name) {
    return layout_hidden(folder, name);
}

bool folder_fail_unsound(const char *folder, const char *const *faults, uint32_t count,
                         error *err) {
    error_set(err, ERROR_INPUT, "the results in %s are damaged, and no checkpoint can mend them",
              folder);
    for (uint32_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(faults[i], faults[i - 1]) != 0) {
            error_append(err, "\n  %s", faults[i]);
        }
    }
    error_append(err, "\n  Nothing was changed. Restore the files from a copy, or add --restart to "
                      "start again.");
    return false;
}

static bool check_track_is_there(const char *folder, const output_progress *output, track which,
                                 error *err) {
    path_text path = layout_track(folder, &output->spec, which);
    uint64_t recorded_bytes =
        layout_header(&output->spec, which, 0).size_bytes + output->tracks[which].size_bytes;
    file f = {0};
    bool ok = stored_open(&f, path.text, recorded_bytes, NULL, err);
    file_close(&f);
    return ok;
}

static bool check_outputs_are_there(const char *folder, const stored_progress *done, error *err) {
    for (uint32_t i = 0; i < done->output_count; i++) {
        const output_progress *output = &done->outputs[i];
        path_text path = folder_output_path(folder, &output->spec);
        if (output->series_bytes > 0 && !file_exists(path.text)) {
            return stored_fail_missing(path.text, err);
        }
        for (track t = 0; t < layout_track_count(&output->spec); t++) {
            if (!check_track_is_there(folder, output, t, err)) {
                return false;
            }
        }
    }
    return true;
}

static folder_state state_of(stored_stage stage, const stored_progress *p, bool has_checkpoint) {
    return (folder_state){
        .stage = stage,
        .step = p->mark.step,
        .ended = p->mark.ended,
        .extendable = has_checkpoint && !p->mark.ended,
        .recorded_at = p->recorded_at,
        .progress = p,
    };
}

static bool inspect_once(const char *folder, arena *a, folder_state *state, error *err) {
    const char *faults[1 + CHECKPOINT_MOST_LISTED];
    uint32_t fault_count = 0;
    checkpoint_list list;
    path_text done = layout_hidden(folder, LAYOUT_DONE);
    bool is_done = file_exists(done.text);
    if (!checkpoint_find(folder, &list, err)) {
        return false;
    }
    if (!is_done && list.count == 0) {
        return true;
    }
    stored_progress *p = ARENA_NEW(a, stored_progress);
    for (uint32_t i = is_done ? 0 : 1; i <= list.count; i++) {
        if (i == 0 ? progress_read(done.text, RECORD_DONE, a, p, err)
                         && check_outputs_are_there(folder, p, err)
                   : checkpoint_read_head(folder, list.generations[i - 1], a, p, err)) {
            *state = state_of(i == 0 ? STORED_DONE : STORED_STOPPED, p, list.count > 0);
            return true;
        }
        if (!record_is_damaged(&p->source, err)) {
            return false;
        }
        faults[fault_count++] = arena_string(a, err->message);
    }
    return folder_fail_unsound(folder, faults, fault_count, err);
}

bool folder_inspect(const char *folder, arena *a, folder_state *state, error *err) {
    /* A running job may replace its checkpoints between the listing and the reading. */
    enum { TRIES = 4 };
    for (int i = 0; i < TRIES; i++) {
        *state = (folder_state){.stage = STORED_NOTHING};
        if (layout_has_hidden(folder, LAYOUT_DISCARDING) || inspect_once(folder, a, state, err)) {
            return true;
        }
    }
    return false;
}

bool folder_is_finished(const char *folder, const folder_state *state, uint64_t steps,
                        bool *finished, error *err) {
    *finished = state->stage == STORED_DONE && (state->ended || state->step == steps);
    if (state->stage != STORED_NOTHING && state->step > steps) {
        return fail(err, ERROR_INPUT,
                    "the results in %s reach step %s, but \"steps\" is %s\n  Raise \"steps\", or "
                    "add --restart to delete them and start again.",
                    folder, format_count(state->step).text, format_count(steps).text);
    }
    return state->stage != STORED_DONE || *finished || state->extendable
           || fail(err, ERROR_INPUT,
                   "the results in %s are done at step %s, and cannot be extended to %s: they have "
                   "no checkpoint, as with \"checkpoint: off\"\n  Add --restart to delete them and "
                   "start again.",
                   folder, format_count(state->step).text, format_count(steps).text);
}

bool folder_last_value(const folder_state *state, const char *output_name, number *value) {
    const output_progress *output =
        state->progress != NULL ? progress_find(state->progress, output_name) : NULL;
    if (output == NULL || output->frames == 0 || shape_count(&output->spec.shape) != 1) {
        return false;
    }
    *value = scalar_load(output->spec.scalar, &output->last_scalar);
    return true;
}

static uint64_t size_of(const char *path) {
    file_facts facts;
    error ignored;
    return file_look(path, &facts, &ignored) && facts.kind == FILE_REGULAR ? facts.size_bytes : 0;
}

typedef struct {
    const char *folder;
    uint64_t bytes;
} tally;

static bool add_hidden_size(void *context, const char *name, error *err) {
    (void)err;
    tally *t = context;
    t->bytes = capped_add(t->bytes, size_of(layout_hidden(t->folder, name).text));
    return true;
}

uint64_t folder_disk_bytes(const char *folder, const folder_state *state) {
    tally sum = {.folder = folder};
    arena a = {0};
    claim stored;
    error ignored;
    if (claim_read(layout_hidden(folder, LAYOUT_CLAIM).text, &a, &stored, &ignored)
        && file_list(layout_hidden_folder(folder).text, add_hidden_size, &sum, &ignored)) {
        for (uint32_t i = 0; i < stored.output_count; i++) {
            for (track t = 0; t < layout_track_count(&stored.outputs[i]); t++) {
                path_text path = layout_visible(folder, &stored.outputs[i], t);
                sum.bytes = capped_add(sum.bytes, size_of(path.text));
            }
        }
    }
    arena_free(&a);
    for (uint32_t i = 0; state->progress != NULL && i < state->progress->output_count; i++) {
        sum.bytes = capped_add(sum.bytes, state->progress->outputs[i].series_bytes);
    }
    return sum.bytes;
}
