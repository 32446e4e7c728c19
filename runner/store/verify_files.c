/* Reads every byte that a job stored, and holds it against its checksum. */
#include "store/folder.h"

#include "base/units.h"
#include "store/checkpoint_files.h"
#include "store/claim.h"
#include "store/series.h"
#include "store/stored_file.h"

#include <string.h>

typedef struct {
    const char *folder;
    const logger *log;
    verify_report *report;
    arena arena;
    stored_progress newest; /* the sound record that reaches furthest */
    bool has_newest;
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

static bool check_no_more(const char *path, uint64_t file_bytes, uint64_t recorded_bytes,
                          error *err) {
    return file_bytes == recorded_bytes
           || fail(err, ERROR_INPUT, "%s is longer than recorded: %s bytes, not %s", path,
                   format_count(file_bytes).text, format_count(recorded_bytes).text);
}

/* A running job raises the count, and may have died before it did. */
static bool check_header(const verifier *v, const file *f, const output_progress *output,
                         track which, error *err) {
    const output_spec *spec = &output->spec;
    format_header expected = layout_header(spec, which, output->frames);
    char stored[sizeof expected.bytes + 1] = "";
    if (!file_read_at(f, stored, expected.size_bytes, 0, err)) {
        return false;
    }
    if (!v->is_done && expected.size_bytes > 0) {
        expected = layout_header(spec, which, layout_header_frames(spec, which, stored));
    }
    return memcmp(stored, expected.bytes, expected.size_bytes) == 0
           || fail(err, ERROR_INPUT, "%s is damaged: its header has changed", f->path);
}

static bool verify_track(verifier *v, const output_progress *output, track which, bool *is_sound,
                         error *err) {
    path_text path = layout_track(v->folder, &output->spec, which);
    const checksum_mark *mark = &output->tracks[which];
    uint64_t header_bytes = layout_header(&output->spec, which, 0).size_bytes;
    uint64_t recorded_bytes = header_bytes + mark->size_bytes;
    uint64_t file_bytes = 0;
    file f = {0};
    *is_sound = stored_open(&f, path.text, recorded_bytes, &file_bytes, err)
                && (!v->is_done || check_no_more(path.text, file_bytes, recorded_bytes, err))
                && check_header(v, &f, output, which, err)
                && checksum_check_file(&f, header_bytes, mark->size_bytes, mark->value, err);
    file_close(&f);
    v->report->unrecorded_bytes += *is_sound ? file_bytes - recorded_bytes : 0;
    return count(v, *is_sound, false, recorded_bytes, err);
}

static bool verify_frame_file(void *context, const char *path, const series_entry *entry,
                              error *err) {
    uint64_t file_bytes = 0;
    file f = {0};
    bool is_sound = stored_open(&f, path, entry->size_bytes, &file_bytes, err)
                    && check_no_more(path, file_bytes, entry->size_bytes, err)
                    && checksum_check_file(&f, 0, file_bytes, entry->checksum, err);
    file_close(&f);
    return count(context, is_sound, false, file_bytes, err);
}

static bool verify_output(verifier *v, const output_progress *output, error *err) {
    bool data_is_sound = false;
    bool steps_are_sound = false;
    if (output->frames == 0 && !v->is_done) {
        return true;
    }
    return verify_track(v, output, TRACK_DATA, &data_is_sound, err)
           && (!output->spec.lists_steps
               || verify_track(v, output, TRACK_STEPS, &steps_are_sound, err))
           && (!layout_is_series(&output->spec, TRACK_DATA) || !data_is_sound
               || series_visit(v->folder, output, verify_frame_file, v, err));
}

static bool verify_claim(verifier *v, error *err) {
    claim stored;
    bool is_sound =
        claim_read(layout_hidden(v->folder, LAYOUT_CLAIM).text, &v->arena, &stored, err);
    return count(v, is_sound, stored.source.is_newer, stored.source.size_bytes, err);
}

static bool verify_done(verifier *v, const char *path, error *err) {
    v->is_done = v->has_newest = progress_read(path, RECORD_DONE, &v->arena, &v->newest, err);
    return count(v, v->is_done, v->newest.source.is_newer, v->newest.source.size_bytes, err);
}

static bool was_superseded(const char *folder, uint64_t generation, uint64_t newest_before) {
    checkpoint_list now;
    error ignored;
    return !file_exists(layout_checkpoint(folder, generation).text)
           && checkpoint_find(folder, &now, &ignored) && now.count > 0
           && now.generations[0] > newest_before;
}

static bool verify_checkpoint(verifier *v, uint64_t generation, uint64_t newest, error *err) {
    stored_progress head;
    bool is_sound = checkpoint_read_head(v->folder, generation, &v->arena, &head, err);
    if (is_sound && !v->has_newest) {
        v->newest = head;
        v->has_newest = true;
    }
    is_sound = is_sound && checkpoint_check_state(&head, err);
    return (!is_sound && was_superseded(v->folder, generation, newest))
           || count(v, is_sound, head.source.is_newer,
                    head.source.size_bytes + head.mark.state_bytes + sizeof(uint64_t), err);
}

static bool verify_all(verifier *v, error *err) {
    path_text done = layout_hidden(v->folder, LAYOUT_DONE);
    bool has_done = file_exists(done.text);
    checkpoint_list list;
    if (!checkpoint_find(v->folder, &list, err)) {
        return false;
    }
    if (!has_done && list.count == 0) {
        return true;
    }
    bool ok = verify_claim(v, err) && (!has_done || verify_done(v, done.text, err));
    for (uint32_t i = 0; ok && i < list.count; i++) {
        ok = verify_checkpoint(v, list.generations[i], list.generations[0], err);
    }
    for (uint32_t i = 0; ok && v->has_newest && i < v->newest.output_count; i++) {
        ok = verify_output(v, &v->newest.outputs[i], err);
    }
    return ok;
}

bool folder_verify(const char *folder, const logger *log, verify_report *report, error *err) {
    *report = (verify_report){0};
    verifier v = {.folder = folder, .log = log, .report = report};
    bool ok = layout_has_hidden(folder, LAYOUT_DISCARDING) || verify_all(&v, err);
    arena_free(&v.arena);
    return ok;
}
