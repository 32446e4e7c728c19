#include "store/output_files.h"

#include "base/checked.h"
#include "store/album.h"
#include "store/csv_writer.h"
#include "store/npy_writer.h"
#include "store/stored_file.h"

#include <string.h>

#define DISK_BLOCK_BYTES (4 * KIB)
#define PATHS_BYTES (2 * KIB) /* of one output, as a rule */

typedef struct {
    const output_spec *spec;
    output_progress at; /* its tracks' marks are in the streams */
    stream tracks[TRACK_COUNT];
    uint32_t track_count;
    uint64_t counted_frames; /* what the headers say */
    uint64_t partial_bytes;  /* of the frame that has begun */
    uint64_t frame_step;     /* of that frame */
    bool has_news;
    /* Pictures. One that comes in pieces is gathered on disk, so it takes no memory. */
    const char *album;
    const char *spool_path;
    file spool;
    bool album_exists;
    bool album_is_unsynced;
} output;

struct output_files {
    const char *folder;
    output *outputs;
    uint32_t count;
    csv_writer *csv;
    album_writer *albums;
    uint64_t last_step;
    bool folder_is_unsynced;
    bool hidden_is_unsynced;
};

static bool any_in_format(const output_spec *outputs, uint32_t count, output_format format) {
    for (uint32_t i = 0; i < count; i++) {
        if (outputs[i].format == format) {
            return true;
        }
    }
    return false;
}

uint64_t output_files_memory_bytes(const output_spec *outputs, uint32_t output_count) {
    uint64_t bytes = sizeof(output_files) + output_count * (sizeof(output) + PATHS_BYTES);
    if (any_in_format(outputs, output_count, FORMAT_CSV)) {
        bytes += csv_writer_memory_bytes();
    }
    if (any_in_format(outputs, output_count, FORMAT_PNG)) {
        bytes = capped_add(bytes, album_writer_memory_bytes(outputs, output_count));
    }
    return bytes;
}

static uint64_t data_disk_bytes(const output_spec *spec, uint64_t frames) {
    if (spec->format == FORMAT_CSV) {
        return csv_writer_disk_bytes(spec, frames);
    }
    if (spec->format == FORMAT_PNG) {
        uint64_t each = round_up(png_writer_disk_bytes(spec), DISK_BLOCK_BYTES);
        return capped_add(capped_mul(frames, capped_add(each, sizeof(album_entry))),
                          spec->frame_bytes);
    }
    return capped_add(npy_heading_of(spec, TRACK_DATA, 0).size_bytes,
                      capped_mul(frames, spec->frame_bytes));
}

uint64_t output_files_disk_bytes(const output_spec *spec, uint64_t frames) {
    uint64_t steps_bytes = capped_add(npy_heading_of(spec, TRACK_STEPS, 0).size_bytes,
                                      capped_mul(frames, sizeof(uint64_t)));
    return capped_add(data_disk_bytes(spec, frames), spec->lists_steps ? steps_bytes : 0);
}

static void prepare_output(output *o, const output_spec *spec, const char *folder, arena *a) {
    o->spec = spec;
    o->at.spec = *spec;
    o->track_count = layout_track_count(spec);
    for (track t = 0; t < o->track_count; t++) {
        stream_start(&o->tracks[t], arena_string(a, layout_track(folder, spec, t).text),
                     arena_string(a, layout_draft(folder, spec, t).text),
                     npy_heading_of(spec, t, 0).size_bytes);
    }
    if (spec->format == FORMAT_PNG) {
        o->album = arena_string(a, layout_visible(folder, spec, TRACK_DATA).text);
        o->spool_path = arena_printf(a, "%s.frame", o->tracks[TRACK_DATA].path);
    }
}

output_files *output_files_new(const results_request *request, arena *a) {
    output_files *files = ARENA_NEW(a, output_files);
    files->folder = request->folder;
    files->count = request->output_count;
    files->outputs = ARENA_ARRAY(a, output, files->count);
    for (uint32_t i = 0; i < files->count; i++) {
        prepare_output(&files->outputs[i], &request->outputs[i], files->folder, a);
    }
    if (any_in_format(request->outputs, files->count, FORMAT_CSV)) {
        files->csv = csv_writer_new(a);
    }
    if (any_in_format(request->outputs, files->count, FORMAT_PNG)) {
        files->albums = album_writer_new(files->folder, request->outputs, files->count, a);
    }
    return files;
}

/* Resuming ----------------------------------------------------------------------------------- */

static bool check_picture(void *context, const char *path, const album_entry *entry, error *err) {
    (void)context;
    file_facts facts;
    return file_look(path, &facts, err)
           && (facts.kind != FILE_ABSENT || stored_fail_missing(path, err))
           && (facts.kind == FILE_LINK
               || stored_check_length(path, facts.size_bytes, entry->size_bytes, err));
}

static bool fits(const output_progress *recorded, const output_spec *spec) {
    const output_spec *stored = &recorded->spec;
    uint64_t data_bytes = recorded->tracks[TRACK_DATA].size_bytes;
    uint64_t each_bytes = spec->format == FORMAT_PNG ? sizeof(album_entry) : spec->frame_bytes;
    return stored->format == spec->format && stored->scalar == spec->scalar
           && shape_equal(&stored->shape, &spec->shape) && stored->framed == spec->framed
           && stored->lists_steps == spec->lists_steps && (spec->framed || recorded->frames == 0)
           && (spec->format == FORMAT_CSV
               || data_bytes == capped_mul(recorded->frames, each_bytes));
}

/* An output with no frames yet needs nothing from its files, and starts afresh. */
static bool reopen_output(const char *folder, output *o, const output_progress *recorded,
                          error *err) {
    for (track t = 0; t < o->track_count; t++) {
        stream *s = &o->tracks[t];
        stream_close(s);
        stream_start(s, s->path, s->draft_path, s->header_bytes);
        if (recorded->frames > 0 && !stream_reopen(s, &recorded->tracks[t], err)) {
            return false;
        }
    }
    o->at = *recorded;
    o->at.spec = *o->spec;
    return o->album == NULL
           || (stored_check_folder(o->album, err)
               && album_visit(folder, recorded, check_picture, NULL, err));
}

bool output_files_reopen(output_files *files, const stored_progress *recorded, error *err) {
    for (uint32_t i = 0; i < files->count; i++) {
        output *o = &files->outputs[i];
        const output_progress *its = progress_find(recorded, o->spec->name);
        if (its == NULL || !fits(its, o->spec)) {
            return fail(err, ERROR_INPUT, "%s does not record output \"%s\" as this job has it",
                        recorded->source.path, o->spec->name);
        }
        if (!reopen_output(files->folder, o, its, err)) {
            return false;
        }
    }
    return true;
}

static bool put_count(output *o, track t, error *err) {
    return stream_put_header(&o->tracks[t], npy_heading_of(o->spec, t, o->at.frames).bytes, err);
}

static bool cut_track(output *o, track t, error *err) {
    stream *s = &o->tracks[t];
    if (!s->is_shown) {
        return file_remove(s->path, err) && file_remove(s->draft_path, err);
    }
    return (s->header_bytes == 0 || (put_count(o, t, err) && stream_sync(s, err)))
           && stream_cut(s, err);
}

bool output_files_cut_back(output_files *files, error *err) {
    for (uint32_t i = 0; i < files->count; i++) {
        output *o = &files->outputs[i];
        for (track t = 0; t < o->track_count; t++) {
            if (!cut_track(o, t, err)) {
                return false;
            }
        }
        o->counted_frames = o->at.frames;
        uint64_t first_step = o->at.frames > 0 ? capped_add(o->at.last_step, 1) : 0;
        if (o->album != NULL && !album_cut(o->album, first_step, err)) {
            return false;
        }
    }
    return true;
}

/* Writing ------------------------------------------------------------------------------------ */

void output_files_set_last_step(output_files *files, uint64_t step) {
    files->last_step = step;
}

static bool make_album(output_files *files, output *o, error *err) {
    if (o->album == NULL || o->album_exists) {
        return true;
    }
    files->folder_is_unsynced = true;
    o->album_exists = file_make_folders(o->album, err);
    return o->album_exists;
}

static bool begin_table(output_files *files, output *o, error *err) {
    stream *table = &o->tracks[TRACK_DATA];
    return o->spec->format != FORMAT_CSV || table->sum.size_bytes > 0
           || csv_put_header(files->csv, table, o->spec, err);
}

static bool write_row_part(output_files *files, output *o, const unsigned char *bytes,
                           uint64_t size_bytes, error *err) {
    stream *table = &o->tracks[TRACK_DATA];
    if ((o->partial_bytes == 0 && !csv_begin_row(files->csv, table, o->frame_step, err))
        || !csv_put_values(files->csv, table, o->spec->scalar, bytes, size_bytes, err)) {
        return false;
    }
    if (o->partial_bytes + size_bytes == o->spec->frame_bytes) {
        csv_end_row(files->csv);
    }
    return true;
}

static bool spool(output *o, const unsigned char *bytes, uint64_t size_bytes, error *err) {
    return (o->spool.is_open
            || (file_create(&o->spool, o->spool_path, err) && file_remove(o->spool_path, err)))
           && file_write_at(&o->spool, bytes, size_bytes, o->partial_bytes, err);
}

static bool write_picture_part(output_files *files, output *o, const unsigned char *bytes,
                               uint64_t size_bytes, error *err) {
    bool is_whole = size_bytes == o->spec->frame_bytes;
    if (!is_whole && !spool(o, bytes, size_bytes, err)) {
        return false;
    }
    if (o->partial_bytes + size_bytes < o->spec->frame_bytes) {
        return true;
    }
    png_frame frame = {.bytes = is_whole ? bytes : NULL, .spool = &o->spool};
    album_entry entry;
    if (!make_album(files, o, err)
        || !album_add(files->albums, o->album, o->spec, frame, o->frame_step, &entry, err)) {
        return false;
    }
    file_close(&o->spool);
    o->album_is_unsynced = true;
    o->at.last_step = entry.step;
    o->at.picture_bytes += entry.size_bytes;
    return stream_append(&o->tracks[TRACK_DATA], &entry, sizeof entry, err);
}

static uint64_t scheduled_step(const output_files *files, const output *o) {
    return o->spec->framed ? o->spec->from + o->at.frames * o->spec->every : files->last_step;
}

/* For the formats in which each frame is marked with its step. */
static bool write_frame_by_frame(output_files *files, output *o, const frame_piece *piece,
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
        if (!(o->album != NULL ? write_picture_part(files, o, bytes + done, part_bytes, err)
                               : write_row_part(files, o, bytes + done, part_bytes, err))) {
            return false;
        }
        done += part_bytes;
        o->partial_bytes += part_bytes;
        if (o->partial_bytes == o->spec->frame_bytes) {
            o->partial_bytes = 0;
            o->at.frames++;
            empty_frames = capped_sub(empty_frames, 1);
        }
    }
    return true;
}

static bool write_data(output_files *files, output *o, const frame_piece *piece,
                       uint64_t empty_frames, error *err) {
    stream *data = &o->tracks[TRACK_DATA];
    o->has_news = true;
    if (o->spec->format == FORMAT_PNG) {
        return write_frame_by_frame(files, o, piece, empty_frames, err);
    }
    if (o->spec->format == FORMAT_CSV) {
        return begin_table(files, o, err)
               && write_frame_by_frame(files, o, piece, empty_frames, err)
               && csv_flush(files->csv, data, err);
    }
    if (!stream_append(data, piece->bytes, piece->size_bytes, err)) {
        return false;
    }
    if (o->spec->frame_bytes == 0) {
        o->at.frames += empty_frames;
    } else {
        o->at.frames = data->sum.size_bytes / o->spec->frame_bytes;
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
        memcpy(&o->at.last_scalar, (const char *)piece->bytes + piece->size_bytes - value_bytes,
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
    return write_data(files, o, &(frame_piece){0}, capped_sub(due, o->at.frames), err);
}

/* Showing and securing ----------------------------------------------------------------------- */

static bool show_track(output_files *files, output *o, track t, error *err) {
    stream *s = &o->tracks[t];
    if (s->is_shown) {
        return stream_sync(s, err)
               && (s->header_bytes == 0 || o->counted_frames == o->at.frames
                   || put_count(o, t, err));
    }
    *(layout_is_album(o->spec, t) ? &files->hidden_is_unsynced : &files->folder_is_unsynced) = true;
    return put_count(o, t, err) && stream_sync(s, err) && stream_show(s, err);
}

/* The steps go first, so that no frame is seen without its own. */
static bool show_output(output_files *files, output *o, error *err) {
    if (!begin_table(files, o, err) || !make_album(files, o, err)
        || (o->spec->lists_steps && !show_track(files, o, TRACK_STEPS, err))
        || !show_track(files, o, TRACK_DATA, err)) {
        return false;
    }
    o->counted_frames = o->at.frames;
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

static bool sync_if(bool *is_unsynced, const char *folder, error *err) {
    bool ok = !*is_unsynced || file_sync_folder(folder, err);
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
    return sync_if(&o->album_is_unsynced, o->album, err);
}

bool output_files_secure(output_files *files, uint64_t step, bool is_finish, error *err) {
    if (files->albums != NULL && !album_writer_sync(files->albums, err)) {
        return false;
    }
    for (uint32_t i = 0; i < files->count; i++) {
        output *o = &files->outputs[i];
        if ((o->spec->framed || is_finish) && !secure_output(files, o, step, is_finish, err)) {
            return false;
        }
    }
    return sync_if(&files->folder_is_unsynced, files->folder, err)
           && sync_if(&files->hidden_is_unsynced, layout_hidden_folder(files->folder).text, err);
}

void output_files_note(const output_files *files, output_progress *progress) {
    for (uint32_t i = 0; i < files->count; i++) {
        const output *o = &files->outputs[i];
        progress[i] = o->at;
        for (track t = 0; t < o->track_count; t++) {
            progress[i].tracks[t] = checksum_now(&o->tracks[t].sum);
        }
    }
}

void output_files_close(output_files *files) {
    for (uint32_t i = 0; i < files->count; i++) {
        output *o = &files->outputs[i];
        for (track t = 0; t < o->track_count; t++) {
            stream_close(&o->tracks[t]);
        }
        file_close(&o->spool);
    }
    if (files->albums != NULL) {
        album_writer_close(files->albums);
    }
}
