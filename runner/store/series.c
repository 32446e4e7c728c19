#include "store/series.h"

#include "base/checked.h"
#include "store/stored_file.h"

/* Syncing files together costs little more than syncing one. */
#define MOST_UNSYNCED 32
#define MOST_UNSYNCED_BYTES (32 * MIB)
#define ENTRIES_AT_ONCE 256

struct series_writer {
    path_text draft_path;
    path_text path;
    stream draft;
    file unsynced[MOST_UNSYNCED];
    uint32_t unsynced_count;
    uint64_t unsynced_bytes;
};

uint64_t series_writer_memory_bytes(void) {
    return sizeof(series_writer);
}

series_writer *series_writer_new(const char *job_folder, arena *a) {
    series_writer *w = ARENA_NEW(a, series_writer);
    w->draft_path = layout_hidden(job_folder, LAYOUT_FRAME_DRAFT);
    return w;
}

void series_writer_close(series_writer *w) {
    stream_close(&w->draft);
    for (uint32_t i = 0; i < w->unsynced_count; i++) {
        file_close(&w->unsynced[i]);
    }
    w->unsynced_count = 0;
    w->unsynced_bytes = 0;
}

bool series_writer_sync(series_writer *w, error *err) {
    for (uint32_t i = 0; i < w->unsynced_count; i++) {
        if (!file_sync(&w->unsynced[i], err)) {
            return false;
        }
        file_drop_pages(&w->unsynced[i], 0, 0);
    }
    series_writer_close(w);
    return true;
}

bool series_add(series_writer *w, const char *series, encoder *e, const frame_part *frame,
                series_entry *entry, error *err) {
    stream *draft = &w->draft;
    w->path = layout_frame(series, frame->output->format, frame->step);
    stream_start(draft, w->path.text, w->draft_path.text, 0);
    encoder_attach(e, frame->output, draft);
    /* The header of no bytes makes the file, if the frame's did not. */
    if (!encoder_put(e, frame, err) || !encoder_flush(e, err) || !stream_put_header(draft, "", err)
        || !file_write_back(&draft->file, 0, 0, false, err) || !stream_show(draft, err)) {
        return false;
    }
    *entry = (series_entry){frame->step, draft->sum.size_bytes, checksum_now(&draft->sum).value};
    draft->file.path = series;
    w->unsynced[w->unsynced_count++] = draft->file;
    draft->file = (file){0};
    w->unsynced_bytes += entry->size_bytes;
    return (w->unsynced_count < MOST_UNSYNCED && w->unsynced_bytes < MOST_UNSYNCED_BYTES)
           || series_writer_sync(w, err);
}

bool series_visit(const char *job_folder, const output_progress *recorded, series_visitor *visit,
                  void *context, error *err) {
    path_text series = layout_visible(job_folder, &recorded->spec, TRACK_DATA);
    path_text index_path = layout_track(job_folder, &recorded->spec, TRACK_DATA);
    uint64_t count = recorded->tracks[TRACK_DATA].size_bytes / sizeof(series_entry);
    series_entry entries[ENTRIES_AT_ONCE];
    file index = {0};
    bool ok = count == 0 || stored_open(&index, index_path.text, 0, NULL, err);
    for (uint64_t i = 0; ok && i < count; i++) {
        series_entry *entry = &entries[i % ENTRIES_AT_ONCE];
        ok = (entry != entries
              || file_read_at(&index, entries, min_u64(count - i, ENTRIES_AT_ONCE) * sizeof *entry,
                              i * sizeof *entry, err))
             && visit(context, layout_frame(series.text, recorded->spec.format, entry->step).text,
                      entry, err);
    }
    file_close(&index);
    return ok;
}

typedef struct {
    const char *series;
    const output_format *format;
    uint64_t first_step;
    bool has_removed;
} cut;

static bool remove_if_later(void *context, const char *name, error *err) {
    cut *c = context;
    uint64_t step = 0;
    if (!layout_frame_step(name, c->format, &step) || step < c->first_step) {
        return true;
    }
    c->has_removed = true;
    return file_remove(layout_frame(c->series, c->format, step).text, err);
}

bool series_cut(const char *series, const output_format *format, uint64_t first_step, error *err) {
    cut c = {.series = series, .format = format, .first_step = first_step};
    return stored_check_folder(series, err) && file_list(series, remove_if_later, &c, err)
           && (!c.has_removed || file_sync_folder(series, err));
}
