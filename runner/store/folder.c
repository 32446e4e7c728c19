#include "store/folder.h"

#include "base/checked.h"
#include "base/units.h"
#include "store/checkpoint_files.h"
#include "store/stored_file.h"

path_text folder_output_path(const char *folder, const output_spec *output) {
    return path_format("%s/%s", folder, layout_track(output, TRACK_DATA).visible.text);
}

path_text folder_output_files(const char *folder, const output_spec *output) {
    path_text path = folder_output_path(folder, output);
    return output_has(output, FORMAT_IS_FOLDER)
               ? path_format("%s/[0-9]*.%s", path.text, output_ending(output))
               : path;
}

typedef struct {
    const file *folder;
    const output_list *wanted;
} inspection;

static bool check_done_has_outputs(const void *context, const stored_progress *head, error *err) {
    const file *folder = ((const inspection *)context)->folder;
    const output_list *wanted = ((const inspection *)context)->wanted;
    bool ok = true;
    for (uint32_t i = 0; head->generation == GENERATION_DONE && i < head->output_count; i++) {
        const output_progress *output = &head->outputs[i];
        if (wanted != NULL && output_list_find(*wanted, output->spec.name) == NULL) {
            continue;
        }
        file_name visible = layout_track(&output->spec, TRACK_DATA).visible;
        ok = ok
             && (output->series_bytes == 0 || file_exists_in(folder, visible.text)
                 || fail(err, ERROR_INPUT, "%s is missing",
                         file_path_in(folder, visible.text).text));
        for (track t = 0; ok && t < layout_track_count(&output->spec); t++) {
            track_layout its = layout_track(&output->spec, t);
            file f = {0};
            ok = !layout_has_track(&output->spec, t, output->frames)
                 || stored_open(&f, folder, its.name.text,
                                its.header_bytes + output->tracks[t].size_bytes, NULL, err);
            file_close(&f);
        }
    }
    return ok;
}

static const output_spec *first_lacking(const stored_progress *p, const output_list *wanted) {
    for (uint32_t i = 0; wanted != NULL && i < wanted->count; i++) {
        if (progress_find(p, wanted->items[i].name) == NULL) {
            return &wanted->items[i];
        }
    }
    return NULL;
}

static bool refuse_added(const output_spec *output, const file *folder, error *err) {
    return output->is_companion
               ? fail(err, ERROR_INPUT,
                      "this \"time\" has to be recorded as the job runs, and the results in %s are "
                      "done and have no checkpoint, as with \"checkpoint: off\"\n  To keep them, "
                      "leave \"time\" out, or work it out from the step, as in step * dt. Add "
                      "--restart to delete them and start again.",
                      folder->path)
               : fail(err, ERROR_INPUT,
                      "output \"%s\" cannot be added to the results in %s: they are done and have "
                      "no checkpoint, as with \"checkpoint: off\"\n  Add --restart to delete them "
                      "and start again.",
                      output->name, folder->path);
}

static bool choose(const inspection *asked, checkpoint_list list, arena *a, stored_progress *p,
                   error *err) {
    if (!checkpoint_choose(asked->folder, &list, check_done_has_outputs, asked, NULL, a, p, err)) {
        return false;
    }
    const output_spec *lacking =
        p->generation == GENERATION_DONE ? first_lacking(p, asked->wanted) : NULL;
    if (lacking == NULL) {
        return true;
    }
    memmove(list.generations, list.generations + 1, --list.count * sizeof *list.generations);
    return list.count > 0 ? choose(asked, list, a, p, err)
                          : refuse_added(lacking, asked->folder, err);
}

static bool inspect_once(const inspection *asked, arena *a, folder_state *state, error *err) {
    checkpoint_list list;
    bool ok = checkpoint_find(asked->folder, true, &list, err);
    if (!ok || list.count == 0) {
        return ok;
    }
    stored_progress *p = ARENA_NEW(a, stored_progress);
    if (!choose(asked, list, a, p, err)) {
        return false;
    }
    *state = (folder_state){
        .stage = p->generation == GENERATION_DONE ? STORED_DONE : STORED_STOPPED,
        .step = p->mark.step,
        .ended = p->mark.ended,
        .extendable = list.generations[list.count - 1] != GENERATION_DONE && !p->mark.ended,
        .recorded_at = p->recorded_at,
        .identity = p->identity,
        .progress = p,
    };
    return true;
}

bool folder_inspect_for(const file *folder, const output_list *wanted, arena *a,
                        folder_state *state, error *err) {
    /* A running job may replace its checkpoints between the listing and the reading. */
    enum { TRIES = 4 };
    *state = (folder_state){.stage = STORED_NOTHING};
    for (int i = 0; i < TRIES; i++) {
        if (inspect_once(&(inspection){folder, wanted}, a, state, err)) {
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
    if (output == NULL || output->frames == 0 || shape_count(&output->spec.shape) != 1
        || output->spec.fields != NULL) {
        return false;
    }
    *value = scalar_load(output->spec.scalar, &output->last_scalar);
    return true;
}

static void add_size(const file *folder, file_name name, uint64_t *bytes) {
    file_facts facts;
    error ignored;
    if (file_look_in(folder, name.text, &facts, &ignored) && facts.kind == FILE_REGULAR) {
        *bytes = capped_add(*bytes, facts.size_bytes);
    }
}

uint64_t folder_disk_bytes(const char *path, output_list outputs, const folder_state *state) {
    const file *folder = FOLDER_AT(path);
    uint64_t bytes = 0;
    error ignored;
    bool ok = file_exists_in(folder, LAYOUT_CLAIM);
    for (file_listing l = {folder, .path = LAYOUT_HIDDEN}; file_listing_next(&l, &ok, &ignored);) {
        add_size(folder, layout_name(LAYOUT_HIDDEN "/%s", l.name), &bytes);
    }
    for (const output_spec *o = outputs.items; ok && o < outputs.items + outputs.count; o++) {
        for (track t = 0; t < layout_track_count(o); t++) {
            add_size(folder, layout_track(o, t).visible, &bytes);
        }
        const output_progress *recorded =
            state->progress != NULL ? progress_find(state->progress, o->name) : NULL;
        bytes = capped_add(bytes, recorded != NULL ? recorded->series_bytes : 0);
    }
    return bytes;
}
