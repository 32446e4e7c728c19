#include "store/output_files.h"

#include "base/checked.h"
#include "store/series.h"
#include "store/stored_file.h"
#include "store/zarr/zarr_files.h"
#include "store/zarr/zarr_writer.h"

#include <string.h>

typedef struct {
    const output_spec *spec;
    output_progress *at;
    stream tracks[TRACK_COUNT];
    uint32_t track_count;
    uint64_t counted_frames; /* what the headers say */
    uint64_t partial_bytes;  /* of the frame that has begun */
    uint64_t frame_step;     /* of that frame */
    bool lacks_steps;        /* its frames so far were regular, and from now on they are listed */
    bool has_news;
    /* Where a format needs whole frames, one that comes in pieces is gathered on disk, so it takes
     * no memory. */
    file_name spool_name;
    file spool;
    bool is_series;
    bool series_exists;
    bool series_is_unsynced;
    zarr_output *zarr; /* NULL for other formats */
} output;

struct output_files {
    const file *folder;
    output *outputs;
    uint32_t count;
    encoder *encoder;  /* NULL where no output needs one */
    zarr_writer *zarr; /* likewise */
    series_writer series;
    uint64_t last_step;
    bool folder_is_unsynced;
    bool hidden_is_unsynced;
};

static bool any_is_encoded(const output_spec *outputs, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (outputs[i].format->encode != NULL) {
            return true;
        }
    }
    return false;
}

uint64_t output_files_memory_bytes(const output_spec *outputs, uint32_t output_count) {
    return capped_add(
        sizeof(output_files) + output_count * sizeof(output)
            + zarr_writer_memory_bytes(outputs, output_count),
        any_is_encoded(outputs, output_count) ? encoder_memory_bytes(outputs, output_count) : 0);
}

static bool needs_whole_frames(const output_spec *spec) {
    return output_has(spec, FORMAT_NEEDS_WHOLE_FRAMES) || spec->columns != NULL;
}

/* The most that follows a track's header. */
static uint64_t track_bytes(const output_spec *spec, track t, uint64_t frames) {
    if (t == TRACK_STEPS || output_has(spec, FORMAT_IS_FOLDER)) {
        return capped_mul(frames, t == TRACK_STEPS ? sizeof(uint64_t) : sizeof(series_entry));
    }
    if (output_has(spec, FORMAT_IS_ZARR)) {
        return zarr_disk_bytes(spec, frames);
    }
    return spec->format->encode != NULL ? spec->format->encoded_bytes(spec, frames)
                                        : capped_mul(frames, spec->frame_bytes);
}

uint64_t output_files_disk_bytes(const output_spec *spec, uint64_t frames) {
    uint64_t bytes = needs_whole_frames(spec) ? spec->frame_bytes : 0;
    if (output_has(spec, FORMAT_IS_FOLDER)) {
        uint64_t each_bytes = round_up(spec->format->encoded_bytes(spec, 1), FILE_BLOCK_BYTES);
        bytes = capped_add(bytes, capped_mul(frames, each_bytes));
    }
    for (track t = 0; t < layout_track_count(spec); t++) {
        track_layout its = layout_track(spec, t);
        bytes = capped_add(capped_add(bytes, its.header_bytes + its.stop.size_bytes),
                           track_bytes(spec, t, frames));
    }
    return bytes;
}

static void start_track(const file *folder, output *o, track t) {
    track_layout its = layout_track(o->spec, t);
    stream_close(&o->tracks[t]);
    o->tracks[t] = (stream){folder, its.name, its.draft, its.header_bytes, .stop = its.stop};
}

output_files *output_files_new(const file *folder, const output_spec *outputs,
                               stored_progress *progress, arena *a) {
    output_files *files = ARENA_NEW(a, output_files);
    files->folder = folder;
    files->count = progress->output_count;
    files->outputs = ARENA_ARRAY(a, output, files->count);
    files->zarr = zarr_writer_new(folder, &files->series, outputs, files->count, a);
    for (uint32_t i = 0; i < files->count; i++) {
        output *o = &files->outputs[i];
        o->spec = &outputs[i];
        o->at = &progress->outputs[i];
        o->at->spec = *o->spec;
        o->is_series = output_has(o->spec, FORMAT_IS_FOLDER);
        o->zarr =
            output_has(o->spec, FORMAT_IS_ZARR) ? zarr_output_new(files->zarr, o->at, a) : NULL;
        o->track_count = layout_track_count(o->spec);
        for (track t = 0; t < o->track_count; t++) {
            start_track(folder, o, t);
        }
        o->spool_name =
            layout_name(LAYOUT_HIDDEN "/%s.frame", path_name(o->tracks[TRACK_DATA].name.text));
    }
    if (any_is_encoded(outputs, files->count)) {
        files->encoder = encoder_new(outputs, files->count, a);
    }
    return files;
}

static bool is_in_chunks(const output *o, track t) {
    return o->zarr != NULL && t == TRACK_DATA;
}

/* Resuming ----------------------------------------------------------------------------------- */

static bool check_frame_file(void *context, const char *name, const series_entry *entry,
                             error *err) {
    const output_files *files = context;
    return stored_check(files->folder, name, STORED_FILE_OR_LINK, entry->size_bytes, err);
}

static bool fits(const output_progress *recorded, const output_spec *spec) {
    const output_spec *stored = &recorded->spec;
    uint64_t data_bytes = recorded->tracks[TRACK_DATA].size_bytes;
    bool size_is_known = (spec->format->encode == NULL && !output_has(spec, FORMAT_IS_ZARR))
                         || output_has(spec, FORMAT_IS_FOLDER);
    return stored->format == spec->format
           && element_equal(output_element(stored), output_element(spec))
           && shape_equal(&stored->shape, &spec->shape) && stored->framed == spec->framed
           && (spec->lists_steps || !stored->lists_steps) && (spec->framed || recorded->frames == 0)
           && (!size_is_known || data_bytes == track_bytes(spec, TRACK_DATA, recorded->frames));
}

/* An output with no frames yet needs nothing from its files, and starts afresh. */
static bool reopen_output(output_files *files, output *o, const output_progress *recorded,
                          error *err) {
    o->lacks_steps = o->spec->lists_steps && !recorded->spec.lists_steps;
    for (track t = 0; t < o->track_count; t++) {
        start_track(files->folder, o, t);
        if (recorded->frames > 0 && t < layout_track_count(&recorded->spec) && !is_in_chunks(o, t)
            && !stream_reopen(&o->tracks[t], &recorded->tracks[t], err)) {
            return false;
        }
    }
    *o->at = *recorded;
    o->at->spec = *o->spec;
    if (o->zarr != NULL) {
        return zarr_reopen(o->zarr, err);
    }
    return !o->is_series
           || (stored_check(files->folder, o->spec->name, STORED_FOLDER_OR_NOTHING, 0, err)
               && series_visit(files->folder, recorded, check_frame_file, files, err));
}

bool output_files_reopen(output_files *files, const stored_progress *recorded, error *err) {
    for (uint32_t i = 0; i < files->count; i++) {
        output *o = &files->outputs[i];
        const output_progress *its = progress_find(recorded, o->spec->name);
        if (its == NULL || !fits(its, o->spec)) {
            return fail(err, ERROR_INPUT, "%s does not record output \"%s\" as this job has it",
                        recorded->source.path, o->spec->name);
        }
        if (!reopen_output(files, o, its, err)) {
            return false;
        }
    }
    return true;
}

static bool put_count(output *o, track t, error *err) {
    return stream_put_header(
        &o->tracks[t], layout_header(layout_track(o->spec, t).contents, o->at->frames).bytes, err);
}

static bool cut_track(output *o, track t, error *err) {
    stream *s = &o->tracks[t];
    if (is_in_chunks(o, t)) {
        s->is_shown = o->at->frames > 0;
        return zarr_cut_back(o->zarr, err);
    }
    if (!s->is_shown) {
        return file_remove_in(s->folder, s->name.text, err)
               && file_remove_in(s->folder, s->draft_name.text, err);
    }
    return (s->header_bytes == 0 || (put_count(o, t, err) && stream_sync(s, err)))
           && stream_cut(s, err);
}

static bool list_regular_steps(output *o, error *err) {
    uint64_t steps[512];
    for (uint64_t done = 0; done < o->at->frames; done += COUNT_OF(steps)) {
        uint64_t count = min_u64(o->at->frames - done, COUNT_OF(steps));
        for (uint64_t i = 0; i < count; i++) {
            steps[i] = o->spec->from + (done + i) * o->spec->every;
        }
        if (!stream_append(&o->tracks[TRACK_STEPS], steps, count * sizeof *steps, err)) {
            return false;
        }
    }
    o->has_news = true;
    return true;
}

bool output_files_cut_back(output_files *files, error *err) {
    for (uint32_t i = 0; i < files->count; i++) {
        output *o = &files->outputs[i];
        for (track t = 0; t < o->track_count; t++) {
            if (!cut_track(o, t, err)) {
                return false;
            }
        }
        if (o->lacks_steps && !list_regular_steps(o, err)) {
            return false;
        }
        o->counted_frames = o->at->frames;
        uint64_t first_step = o->at->frames > 0 ? capped_add(o->at->last_step, 1) : 0;
        if (o->is_series && !series_cut(files->folder, o->spec, first_step, err)) {
            return false;
        }
    }
    return true;
}

/* Writing ------------------------------------------------------------------------------------ */

void output_files_set_last_step(output_files *files, uint64_t step) {
    files->last_step = step;
}

static bool make_series(output_files *files, output *o, error *err) {
    if (!o->is_series || o->series_exists) {
        return true;
    }
    files->folder_is_unsynced = true;
    o->series_exists = file_make_folders_in(files->folder, o->spec->name, err);
    return o->series_exists;
}

static bool spool(const file *folder, output *o, const frame_part *part, error *err) {
    return (o->spool.is_open
            || (file_create_in(&o->spool, folder, o->spool_name.text, err)
                && file_remove_in(folder, o->spool_name.text, err)))
           && file_write_at(&o->spool, part->bytes, part->size_bytes, part->offset_bytes, err);
}

static bool add_to_series(output_files *files, output *o, const frame_part *frame, error *err) {
    series_entry entry;
    if (!make_series(files, o, err)
        || !series_add(&files->series, files->folder, files->encoder, frame, &entry, err)) {
        return false;
    }
    o->series_is_unsynced = true;
    o->at->last_step = entry.step;
    o->at->series_bytes += entry.size_bytes;
    return stream_append(&o->tracks[TRACK_DATA], &entry, sizeof entry, err);
}

static bool encode_part(output_files *files, output *o, frame_part part, error *err) {
    uint64_t frame_bytes = o->spec->frame_bytes;
    if (o->zarr != NULL) {
        return zarr_write(o->zarr, &part, err);
    }
    if (needs_whole_frames(o->spec) && part.size_bytes < frame_bytes) {
        if (!spool(files->folder, o, &part, err)) {
            return false;
        }
        if (part.offset_bytes + part.size_bytes < frame_bytes) {
            return true;
        }
        part = (frame_part){o->spec, part.step, .size_bytes = frame_bytes, .spool = &o->spool};
    }
    part.index = o->at->frames;
    bool ok = o->is_series ? add_to_series(files, o, &part, err)
                           : encoder_put(files->encoder, &part, err);
    file_close(&o->spool);
    return ok;
}

static uint64_t scheduled_step(const output_files *files, const output *o) {
    return o->spec->framed ? o->spec->from + o->at->frames * o->spec->every : files->last_step;
}

static bool encode_frames(output_files *files, output *o, const frame_piece *piece,
                          uint64_t empty_frames, error *err) {
    const unsigned char *bytes = piece->size_bytes > 0 ? piece->bytes : (const void *)"";
    uint64_t listed = 0;
    for (uint64_t done = 0; done < piece->size_bytes || empty_frames > 0;) {
        if (o->partial_bytes == 0) {
            o->frame_step =
                listed < piece->step_count ? piece->steps[listed++] : scheduled_step(files, o);
        }
        uint64_t part_bytes =
            min_u64(piece->size_bytes - done, o->spec->frame_bytes - o->partial_bytes);
        frame_part part = {o->spec, o->frame_step, o->partial_bytes, part_bytes,
                           .bytes = bytes + done};
        if (!encode_part(files, o, part, err)) {
            return false;
        }
        done += part_bytes;
        o->partial_bytes += part_bytes;
        if (o->partial_bytes == o->spec->frame_bytes) {
            o->partial_bytes = 0;
            o->at->frames++;
            empty_frames = capped_sub(empty_frames, 1);
        }
    }
    return true;
}

static bool write_data(output_files *files, output *o, const frame_piece *piece,
                       uint64_t empty_frames, error *err) {
    stream *data = &o->tracks[TRACK_DATA];
    o->has_news = true;
    if (o->is_series || o->zarr != NULL) {
        return encode_frames(files, o, piece, empty_frames, err);
    }
    if (o->spec->format->encode != NULL) {
        encoder_attach(files->encoder, o->spec, data);
        return encode_frames(files, o, piece, empty_frames, err)
               && encoder_flush(files->encoder, err);
    }
    if (!stream_append(data, piece->bytes, piece->size_bytes, err)) {
        return false;
    }
    if (o->spec->frame_bytes == 0) {
        o->at->frames += empty_frames;
    } else {
        o->at->frames = data->sum.size_bytes / o->spec->frame_bytes;
        o->partial_bytes = data->sum.size_bytes % o->spec->frame_bytes;
    }
    return true;
}

bool output_files_write(output_files *files, const frame_piece *piece, error *err) {
    output *o = &files->outputs[piece->output];
    if (piece->size_bytes == 0 && piece->step_count == 0) {
        return true;
    }
    if (piece->size_bytes > 0) {
        uint32_t value_bytes = scalar_bytes(o->spec->scalar);
        memcpy(&o->at->last_scalar, (const char *)piece->bytes + piece->size_bytes - value_bytes,
               value_bytes);
    }
    return (!o->spec->lists_steps
            || stream_append(&o->tracks[TRACK_STEPS], piece->steps,
                             piece->step_count * sizeof *piece->steps, err))
           && write_data(files, o, piece, o->spec->frame_bytes == 0 ? piece->step_count : 0, err);
}

/* Frames of no bytes leave no trace in the pieces, unless their steps are listed. */
static bool catch_up_empty_frames(output_files *files, output *o, uint64_t step, error *err) {
    const output_spec *spec = o->spec;
    if (spec->frame_bytes > 0 || spec->lists_steps) {
        return true;
    }
    uint64_t due = 1;
    if (spec->framed) {
        due = step >= spec->from ? (step - spec->from) / max_u64(spec->every, 1) + 1 : 0;
    }
    return write_data(files, o, &(frame_piece){0}, capped_sub(due, o->at->frames), err);
}

/* Showing and securing ----------------------------------------------------------------------- */

static bool show_track(output_files *files, output *o, track t, error *err) {
    stream *s = &o->tracks[t];
    if (is_in_chunks(o, t)) {
        files->folder_is_unsynced |= !s->is_shown;
        s->is_shown = true;
        return zarr_show(o->zarr, err);
    }
    if (!layout_has_track(o->spec, t, o->at->frames)) {
        return true;
    }
    if (!stream_settle(s, err)) {
        return false;
    }
    if (s->is_shown) {
        return stream_sync(s, err)
               && (s->header_bytes == 0 || o->counted_frames == o->at->frames
                   || put_count(o, t, err));
    }
    *(o->is_series && t == TRACK_DATA ? &files->hidden_is_unsynced : &files->folder_is_unsynced) =
        true;
    return put_count(o, t, err) && stream_sync(s, err) && stream_show(s, err);
}

/* A file has its beginning even with no frame. The steps go first, so that no frame is seen without
 * its own. */
static bool show_output(output_files *files, output *o, error *err) {
    if (!write_data(files, o, &(frame_piece){0}, 0, err) || !make_series(files, o, err)
        || (o->spec->lists_steps && !show_track(files, o, TRACK_STEPS, err))
        || !show_track(files, o, TRACK_DATA, err)) {
        return false;
    }
    o->counted_frames = o->at->frames;
    o->has_news = false;
    return true;
}

bool output_files_show(output_files *files, error *err) {
    for (uint32_t i = 0; i < files->count; i++) {
        output *o = &files->outputs[i];
        if (o->spec->framed && o->has_news && !show_output(files, o, err)) {
            return false;
        }
    }
    return true;
}

static bool sync_if(bool *is_unsynced, const file *folder, const char *name, error *err) {
    bool ok = !*is_unsynced || file_sync_folder_in(folder, name, err);
    *is_unsynced = false;
    return ok;
}

static bool secure_output(output_files *files, output *o, uint64_t step, bool is_finish,
                          error *err) {
    if (o->partial_bytes != 0) {
        return fail(err, ERROR_SYSTEM, "internal error: output \"%s\" ends inside a frame",
                    o->spec->name);
    }
    bool is_current = !o->has_news && o->spec->frame_bytes > 0 && o->tracks[TRACK_DATA].is_shown;
    if (!is_current
        && (!catch_up_empty_frames(files, o, step, err) || !show_output(files, o, err))) {
        return false;
    }
    /* A resume rewrites the counts, so only the finish needs them durable. */
    for (track t = 0; is_finish && t < o->track_count; t++) {
        if (!stream_sync(&o->tracks[t], err)) {
            return false;
        }
    }
    return sync_if(&o->series_is_unsynced, files->folder, o->spec->name, err)
           && (o->zarr == NULL || !is_finish || zarr_sync_folders(files->folder, o->spec, err));
}

bool output_files_secure(output_files *files, uint64_t step, bool is_finish, error *err) {
    if (!series_writer_sync(&files->series, err)) {
        return false;
    }
    for (uint32_t i = 0; i < files->count; i++) {
        output *o = &files->outputs[i];
        if ((o->spec->framed || is_finish) && !secure_output(files, o, step, is_finish, err)) {
            return false;
        }
        for (track t = 0; t < o->track_count; t++) {
            o->at->tracks[t] = checksum_now(&o->tracks[t].sum);
        }
    }
    return sync_if(&files->folder_is_unsynced, files->folder, ".", err)
           && sync_if(&files->hidden_is_unsynced, files->folder, LAYOUT_HIDDEN, err);
}

void output_files_close(output_files *files) {
    for (uint32_t i = 0; i < files->count; i++) {
        output *o = &files->outputs[i];
        for (track t = 0; t < o->track_count; t++) {
            stream_close(&o->tracks[t]);
        }
        file_close(&o->spool);
    }
    zarr_writer_close(files->zarr);
    series_writer_close(&files->series);
    if (files->encoder != NULL) {
        encoder_close(files->encoder);
        files->encoder = NULL;
    }
}
