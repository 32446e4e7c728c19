#include "store/history/changed_outputs.h"

#include "base/units.h"

static file_name removal_name(const output_spec *output) {
    return layout_name(LAYOUT_HIDDEN "/%s.removed", output->name);
}

bool removed_output_read(const file *folder, const output_spec *output, arena *a,
                         stored_progress *out, error *err) {
    *out = (stored_progress){0};
    file_name name = removal_name(output);
    return !file_exists_in(folder, name.text)
           || !file_exists_in(folder, layout_track(output, TRACK_DATA).visible.text)
           || record_read(folder, name.text, &REMOVAL_RECORD, out, a, &out->source, err);
}

bool removed_output_is_gone(const file *folder, const output_list *wanted,
                            const output_spec *output) {
    return wanted != NULL && output_list_find(*wanted, output->name) == NULL
           && !file_exists_in(folder, layout_track(output, TRACK_DATA).visible.text);
}

static bool put_back(const file *folder, const stored_progress *head, arena *a,
                     output_progress *output, error *err) {
    stored_progress removed;
    if (!removed_output_read(folder, &output->spec, a, &removed, err)) {
        return false;
    }
    const output_progress *kept = progress_find(&removed, output->spec.name);
    if (kept == NULL) {
        return true;
    }
    *output = *kept;
    return removed.mark.step < head->mark.step
           || fail(err, ERROR_INPUT,
                   "output \"%s\" was removed at step %s, and cannot go on from step %s; give it a "
                   "new name",
                   output->spec.name, format_count(removed.mark.step).text,
                   format_count(head->mark.step).text);
}

bool changed_outputs_merge(const file *folder, const stored_progress *head,
                           const stored_progress *wanted, arena *a, stored_progress *out,
                           error *err) {
    *out = *head;
    out->output_count = wanted->output_count;
    out->outputs = ARENA_ARRAY(a, output_progress, wanted->output_count);
    for (uint32_t i = 0; i < wanted->output_count; i++) {
        const output_spec *spec = &wanted->outputs[i].spec;
        const output_progress *recorded = progress_find(head, spec->name);
        out->outputs[i] = recorded != NULL ? *recorded : (output_progress){.spec = *spec};
        if (recorded == NULL && !put_back(folder, head, a, &out->outputs[i], err)) {
            return false;
        }
    }
    return true;
}

static bool record_removal(const file *folder, const stored_progress *head, uint32_t index,
                           arena *a, error *err) {
    stored_progress one = *head;
    one.outputs = &head->outputs[index];
    one.output_count = 1;
    uint64_t size_bytes = record_encode(&REMOVAL_RECORD, &one, NULL);
    void *bytes = arena_alloc(a, size_bytes, 1);
    record_encode(&REMOVAL_RECORD, &one, bytes);
    return file_replace_in(folder, removal_name(&one.outputs->spec).text, bytes, size_bytes,
                           FILE_DURABLE, err);
}

static bool forget_removal(const file *folder, const output_spec *output, error *err) {
    file_name name = removal_name(output);
    return !file_exists_in(folder, name.text)
           || (file_remove_in(folder, name.text, err)
               && file_sync_folder_in(folder, LAYOUT_HIDDEN, err));
}

bool changed_outputs_record(const file *folder, const stored_progress *head,
                            const stored_progress *merged, arena *a, error *err) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < head->output_count; i++) {
        const output_progress *output = &head->outputs[i];
        ok = output->frames == 0 || progress_find(merged, output->spec.name) != NULL
             || record_removal(folder, head, i, a, err);
    }
    for (uint32_t i = 0; ok && i < merged->output_count; i++) {
        const output_progress *output = &merged->outputs[i];
        ok = output->frames > 0 || forget_removal(folder, &output->spec, err);
    }
    return ok;
}
