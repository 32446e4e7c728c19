/* Reads every byte that a job stored, and holds it against its checksum. */
#include "store/folder.h"

#include "base/files/file_pattern.h"
#include "base/json.h"
#include "base/units.h"
#include "store/checkpoint_files.h"
#include "store/claim.h"
#include "store/history/changed_outputs.h"
#include "store/history/source_folder.h"
#include "store/series.h"
#include "store/stored_file.h"
#include "store/view/view_file.h"
#include "store/zarr/zarr_verify.h"

#include <string.h>

typedef struct {
    const file *folder;
    const logger *log;
    verify_report *report;
    bool is_done;
} verifier;

/* Counts one file. Goes on after damage, and gives up on anything else. */
static bool count(verifier *v, bool is_sound, bool is_newer, uint64_t bytes, const error *err) {
    if (!is_sound && (is_newer || err->kind != ERROR_INPUT)) {
        return false;
    }
    v->report->files++;
    v->report->bytes += is_sound ? bytes : 0;
    v->report->damaged_files += !is_sound;
    if (!is_sound) {
        log_failure(v->log, err);
    }
    return true;
}

/* A running job raises the count, and may have died before it did. */
static bool check_header(const verifier *v, const file *f, const output_spec *contents,
                         uint64_t frames, error *err) {
    format_header expected = layout_header(contents, frames);
    char stored[sizeof expected.bytes + 1] = "";
    if (!file_read_at(f, stored, expected.size_bytes, 0, err)) {
        return false;
    }
    if (!v->is_done) {
        expected = layout_header(contents, contents->format->header_frames(stored));
    }
    return memcmp(stored, expected.bytes, expected.size_bytes) == 0
           || fail(err, ERROR_INPUT, "%s is damaged: its header has changed", file_path(f).text);
}

static bool check_tail(const file *f, format_stop stop, uint64_t file_bytes, error *err) {
    char stored[sizeof stop.bytes];
    uint64_t size_bytes = layout_tail_bytes(stop);
    return file_read_at(f, stored, size_bytes, file_bytes - size_bytes, err)
           && (memcmp(stored, stop.bytes, size_bytes) == 0
               || fail(err, ERROR_INPUT, "%s is damaged: its end has changed", file_path(f).text));
}

/* A track or, with no `contents`, a file of a series, which never grows. */
static bool verify_file(verifier *v, const track_layout *its, uint64_t frames, checksum_mark mark,
                        error *err) {
    uint64_t recorded_bytes = its->header_bytes + mark.size_bytes + layout_tail_bytes(its->stop);
    uint64_t file_bytes = 0;
    file f = {0};
    bool is_sound = stored_open(&f, v->folder, its->name.text, recorded_bytes, &file_bytes, err)
                    && (file_bytes == recorded_bytes || (!v->is_done && its->contents != NULL)
                        || fail(err, ERROR_INPUT, "%s is longer than recorded: %s bytes, not %s",
                                file_path(&f).text, format_count(file_bytes).text,
                                format_count(recorded_bytes).text))
                    && (its->header_bytes == 0 || check_header(v, &f, its->contents, frames, err))
                    && (!v->is_done || check_tail(&f, its->stop, file_bytes, err))
                    && checksum_check_file(&f, its->header_bytes, mark.size_bytes, mark.value, err);
    file_close(&f);
    v->report->unrecorded_bytes += is_sound ? file_bytes - recorded_bytes : 0;
    return count(v, is_sound, false, recorded_bytes, err);
}

static bool verify_frame(void *context, const char *name, const series_entry *entry, error *err) {
    return verify_file(context, &(track_layout){.name = layout_name("%s", name)}, 0,
                       (checksum_mark){entry->size_bytes, .value = entry->checksum}, err);
}

static bool count_zarr_file(void *context, bool is_sound, uint64_t bytes, const error *err) {
    return count(context, is_sound, false, bytes, err);
}

static bool verify_output(verifier *v, const output_progress *output, error *err) {
    bool ok = true;
    for (track t = 0;
         ok && (output->frames > 0 || v->is_done) && t < layout_track_count(&output->spec); t++) {
        track_layout its = layout_track(&output->spec, t);
        uint64_t damaged_before = v->report->damaged_files;
        if (output_has(its.contents, FORMAT_IS_ZARR)) {
            ok = zarr_verify(v->folder, output, v->is_done, count_zarr_file, v, err);
        } else if (layout_has_track(&output->spec, t, output->frames)) {
            ok = verify_file(v, &its, output->frames, output->tracks[t], err)
                 && (!its.is_series || v->report->damaged_files > damaged_before
                     || series_visit(v->folder, output, verify_frame, v, err));
        }
    }
    return ok;
}

static bool was_superseded(const file *folder, uint64_t generation, uint64_t newest_before) {
    checkpoint_list now;
    error ignored;
    return !file_exists_in(folder, layout_checkpoint(generation).text)
           && checkpoint_find(folder, false, &now, &ignored) && now.generations[0] > newest_before;
}

/* Leaves in `newest` the sound record that reaches furthest. */
static bool verify_records(verifier *v, const checkpoint_list *list, arena *a, claim *stored,
                           stored_progress *newest, error *err) {
    bool is_sound = claim_read(v->folder, LAYOUT_CLAIM, a, stored, err);
    bool ok = count(v, is_sound, stored->source.is_newer, stored->source.size_bytes, err);
    stored->output_count = is_sound ? stored->output_count : 0;
    uint64_t newest_checkpoint = list->generations[list->generations[0] == GENERATION_DONE];
    for (uint32_t i = 0; ok && i < list->count; i++) {
        stored_progress head;
        is_sound = progress_read(v->folder, list->generations[i], a, &head, err);
        *newest = is_sound && newest->generation == 0 ? head : *newest;
        uint64_t bytes = head.source.size_bytes;
        if (is_sound && head.generation != GENERATION_DONE) {
            is_sound = checkpoint_check_state(v->folder, checkpoint_facts_of(&head), err);
            bytes += head.mark.state_bytes + sizeof(uint64_t);
        }
        ok = (!is_sound && was_superseded(v->folder, head.generation, newest_checkpoint))
             || count(v, is_sound, head.source.is_newer, bytes, err);
    }
    return ok;
}

/* As far as its last checkpoint reached. */
static bool verify_removed(verifier v, const output_spec *output, arena *a, error *err) {
    stored_progress removed;
    if (!removed_output_read(v.folder, output, a, &removed, err)) {
        return count(&v, false, removed.source.is_newer, 0, err);
    }
    uint64_t unrecorded_bytes = v.report->unrecorded_bytes; /* no checkpoint will record its rest */
    v.is_done = false;
    bool ok = removed.output_count == 0 || verify_output(&v, removed.outputs, err);
    v.report->unrecorded_bytes = unrecorded_bytes;
    return ok;
}

/* A run may remove it at any moment. */
static bool verify_failed_state(verifier *v, arena *a, error *err) {
    stored_progress head;
    bool is_sound = progress_read(v->folder, GENERATION_FAILED, a, &head, err)
                    && checkpoint_check_state(v->folder, checkpoint_facts_of(&head), err);
    return !file_exists_in(v->folder, LAYOUT_FAILED)
           || count(v, is_sound, head.source.is_newer,
                    head.source.size_bytes + head.mark.state_bytes + sizeof(uint64_t), err);
}

/* It is no result, so it counts only if it is damaged. Until the job is done, a runner may be
 * writing it. */
static bool verify_source(verifier *v, error *err) {
    source_copy kept;
    if (!v->is_done || !source_folder_exists(v->folder)
        || source_folder_check(v->folder, &kept, err) || lock_test(v->folder->path).is_held) {
        return true;
    }
    error_append(err, "; the next run of the job writes it again");
    return count(v, false, false, 0, err);
}

/* Likewise. It is synced before the job.json that says "done" and names it. */
static bool verify_view(verifier *v, error *err) {
    json_t *report =
        v->is_done ? json_from_file(v->folder, LAYOUT_REPORT, LAYOUT_REPORT_BYTES) : NULL;
    bool is_due = json_is_string(json_object_get(report, "view"))
                  && json_is_string(json_object_get(report, "finished"));
    json_decref(report);
    view_state state = is_due ? view_file_state(v->folder) : VIEW_SOUND;
    if (state == VIEW_SOUND || state == VIEW_FOREIGN || lock_test(v->folder->path).is_held) {
        return true;
    }
    error_set(err, ERROR_INPUT, "%s is %s; the next run of the job writes it again",
              file_path_in(v->folder, LAYOUT_VIEW).text,
              state == VIEW_ABSENT ? "missing" : "damaged");
    return count(v, false, false, 0, err);
}

bool folder_verify(const char *folder, const output_list *wanted, const logger *log,
                   verify_report *report, error *err) {
    *report = (verify_report){0};
    verifier v = {.folder = FOLDER_AT(folder), .log = log, .report = report};
    arena a = {0};
    checkpoint_list list;
    claim stored = {0};
    stored_progress newest = {0};
    bool ok = checkpoint_find(v.folder, true, &list, err)
              && (list.count == 0 || verify_records(&v, &list, &a, &stored, &newest, err));
    v.is_done = newest.generation == GENERATION_DONE;
    for (uint32_t i = 0; ok && i < newest.output_count; i++) {
        ok = removed_output_is_gone(v.folder, wanted, &newest.outputs[i].spec)
             || verify_output(&v, &newest.outputs[i], err);
    }
    for (uint32_t i = 0; ok && i < stored.output_count; i++) {
        ok = progress_find(&newest, stored.outputs[i].name) != NULL
             || verify_removed(v, &stored.outputs[i], &a, err);
    }
    ok = ok && verify_failed_state(&v, &a, err) && verify_source(&v, err) && verify_view(&v, err);
    arena_free(&a);
    return ok;
}

static bool verify_frame_or_fail(void *context, const char *name, const series_entry *entry,
                                 error *err) {
    return verify_frame(context, name, entry, err)
           && ((const verifier *)context)->report->damaged_files == 0;
}

/* A reader takes whatever its pattern matches, so no other file may look like a frame. */
static bool verify_series_alone(verifier *v, const output_progress *output, error *err) {
    path_text pattern = folder_output_files(v->folder->path, &output->spec);
    uint64_t recorded = output->tracks[TRACK_DATA].size_bytes / sizeof(series_entry);
    arena a = {0};
    file_matches found;
    bool ok =
        series_visit(v->folder, output, verify_frame_or_fail, v, err)
        && file_pattern_match(pattern.text, &a, &found, err)
        && (found.count == recorded
            || fail(err, ERROR_INPUT,
                    "%s matches %s files, and the job wrote %s; move the others away", pattern.text,
                    format_count(found.count).text, format_count(recorded).text));
    arena_free(&a);
    return ok;
}

bool folder_verify_output(const char *folder, const folder_state *done, const char *output_name,
                          uint64_t least_frames, error *err) {
    const output_progress *output = progress_find(done->progress, output_name);
    if (output == NULL) {
        return fail(err, ERROR_INPUT, "%s records no output \"%s\"", folder, output_name);
    }
    if (output->frames < least_frames) {
        return fail(
            err, ERROR_INPUT,
            "output \"%s\" was added to the results in %s on the way, and has only %s of its "
            "%s frames; \"frame: -1\" takes the last",
            output_name, folder, format_count(output->frames).text,
            format_count(least_frames).text);
    }
    verify_report report = {0};
    verifier v = {.folder = FOLDER_AT(folder), .report = &report, .is_done = true};
    track_layout its = layout_track(&output->spec, TRACK_DATA);
    return verify_file(&v, &its, output->frames, output->tracks[TRACK_DATA], err)
           && report.damaged_files == 0 && (!its.is_series || verify_series_alone(&v, output, err));
}
