#include "store/series.h"

#include "base/checked.h"
#include "store/stored_file.h"

#define MOST_UNSYNCED_BYTES (32 * MIB)
#define ENTRIES_AT_ONCE 256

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

stream *series_draft(series_writer *w, const file *folder, file_name name) {
    w->draft = (stream){folder, name, .draft_name = {LAYOUT_FRAME_DRAFT}};
    return &w->draft;
}

bool series_show(series_writer *w, const char *output_name, error *err) {
    stream *draft = &w->draft;
    if (!file_write_back(&draft->file, 0, 0, false, err) || !stream_show(draft, err)) {
        return false;
    }
    draft->file.path = output_name;
    w->unsynced[w->unsynced_count++] = draft->file;
    draft->file = (file){0};
    w->unsynced_bytes += draft->sum.size_bytes;
    return (w->unsynced_count < SERIES_MOST_UNSYNCED && w->unsynced_bytes < MOST_UNSYNCED_BYTES)
           || series_writer_sync(w, err);
}

bool series_show_synced(series_writer *w, error *err) {
    bool ok = stream_sync(&w->draft, err) && stream_show(&w->draft, err);
    stream_close(&w->draft);
    return ok;
}

bool series_add(series_writer *w, const file *folder, encoder *e, const frame_part *frame,
                series_entry *entry, error *err) {
    stream *draft = series_draft(w, folder, layout_frame(frame->output, frame->step));
    encoder_attach(e, frame->output, draft);
    /* The header of no bytes makes the file, if the frame's did not. */
    if (!encoder_put(e, frame, err) || !encoder_flush(e, err)
        || !stream_put_header(draft, "", err)) {
        return false;
    }
    *entry = (series_entry){frame->step, draft->sum.size_bytes, checksum_now(&draft->sum).value};
    return series_show(w, frame->output->name, err);
}

bool series_visit(const file *folder, const output_progress *recorded, series_visitor *visit,
                  void *context, error *err) {
    file_name index_name = layout_track(&recorded->spec, TRACK_DATA).name;
    uint64_t count = recorded->tracks[TRACK_DATA].size_bytes / sizeof(series_entry);
    series_entry entries[ENTRIES_AT_ONCE];
    file index = {0};
    bool ok = count == 0 || stored_open(&index, folder, index_name.text, 0, NULL, err);
    for (uint64_t i = 0; ok && i < count; i++) {
        series_entry *entry = &entries[i % ENTRIES_AT_ONCE];
        ok = (entry != entries
              || file_read_at(&index, entries, min_u64(count - i, ENTRIES_AT_ONCE) * sizeof *entry,
                              i * sizeof *entry, err))
             && visit(context, layout_frame(&recorded->spec, entry->step).text, entry, err);
    }
    file_close(&index);
    return ok;
}

bool series_cut(const file *folder, const output_spec *series, uint64_t first_step, error *err) {
    bool has_removed = false;
    bool ok = stored_check(folder, series->name, STORED_FOLDER_OR_NOTHING, 0, err);
    for (file_listing l = {folder, .path = series->name}; file_listing_next(&l, &ok, err);) {
        uint64_t step = 0;
        if (layout_frame_step(l.name, series, &step) && step >= first_step) {
            has_removed = true;
            ok = file_remove_in(folder, layout_frame(series, step).text, err);
        }
    }
    return ok && (!has_removed || file_sync_folder_in(folder, series->name, err));
}
