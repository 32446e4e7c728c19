#include "store/album.h"

#include "base/checked.h"
#include "store/stored_file.h"

/* Syncing pictures together costs little more than syncing one. */
#define MOST_UNSYNCED 32
#define MOST_UNSYNCED_BYTES (32 * MIB)
#define ENTRIES_AT_ONCE 256

struct album_writer {
    png_writer *png;
    path_text draft_path;
    path_text path;
    stream picture;
    file unsynced[MOST_UNSYNCED];
    uint32_t unsynced_count;
    uint64_t unsynced_bytes;
};

uint64_t album_writer_memory_bytes(const output_spec *outputs, uint32_t output_count) {
    return capped_add(sizeof(album_writer), png_writer_memory_bytes(outputs, output_count));
}

album_writer *album_writer_new(const char *folder, const output_spec *outputs,
                               uint32_t output_count, arena *a) {
    album_writer *w = ARENA_NEW(a, album_writer);
    w->png = png_writer_new(outputs, output_count, a);
    w->draft_path = layout_hidden(folder, LAYOUT_PICTURE_DRAFT);
    return w;
}

void album_writer_close(album_writer *w) {
    stream_close(&w->picture);
    for (uint32_t i = 0; i < w->unsynced_count; i++) {
        file_close(&w->unsynced[i]);
    }
    w->unsynced_count = 0;
    w->unsynced_bytes = 0;
}

bool album_writer_sync(album_writer *w, error *err) {
    for (uint32_t i = 0; i < w->unsynced_count; i++) {
        if (!file_sync(&w->unsynced[i], err)) {
            return false;
        }
        file_drop_pages(&w->unsynced[i], 0, 0);
    }
    album_writer_close(w);
    return true;
}

bool album_add(album_writer *w, const char *album, const output_spec *output, png_frame frame,
               uint64_t step, album_entry *entry, error *err) {
    stream *picture = &w->picture;
    w->path = layout_picture(album, step);
    stream_start(picture, w->path.text, w->draft_path.text, 0);
    if (!png_write_frame(w->png, output, frame, picture, err)
        || !file_write_back(&picture->file, 0, 0, false, err) || !stream_show(picture, err)) {
        return false;
    }
    *entry = (album_entry){step, picture->sum.size_bytes, checksum_now(&picture->sum).value};
    picture->file.path = album;
    w->unsynced[w->unsynced_count++] = picture->file;
    picture->file = (file){0};
    w->unsynced_bytes += entry->size_bytes;
    return (w->unsynced_count < MOST_UNSYNCED && w->unsynced_bytes < MOST_UNSYNCED_BYTES)
           || album_writer_sync(w, err);
}

bool album_visit(const char *folder, const output_progress *recorded, album_visitor *visit,
                 void *context, error *err) {
    path_text album = layout_visible(folder, &recorded->spec, TRACK_DATA);
    path_text index_path = layout_track(folder, &recorded->spec, TRACK_DATA);
    uint64_t count = recorded->tracks[TRACK_DATA].size_bytes / sizeof(album_entry);
    album_entry entries[ENTRIES_AT_ONCE];
    file index = {0};
    bool ok = count == 0 || stored_open(&index, index_path.text, 0, NULL, err);
    for (uint64_t i = 0; ok && i < count; i++) {
        album_entry *entry = &entries[i % ENTRIES_AT_ONCE];
        ok = (entry != entries
              || file_read_at(&index, entries, min_u64(count - i, ENTRIES_AT_ONCE) * sizeof *entry,
                              i * sizeof *entry, err))
             && visit(context, layout_picture(album.text, entry->step).text, entry, err);
    }
    file_close(&index);
    return ok;
}

typedef struct {
    const char *album;
    uint64_t first_step;
    bool has_removed;
} cut;

static bool remove_if_later(void *context, const char *name, error *err) {
    cut *c = context;
    uint64_t step = 0;
    if (!layout_picture_step(name, &step) || step < c->first_step) {
        return true;
    }
    c->has_removed = true;
    return file_remove(layout_picture(c->album, step).text, err);
}

bool album_cut(const char *album, uint64_t first_step, error *err) {
    cut c = {.album = album, .first_step = first_step};
    return stored_check_folder(album, err) && file_list(album, remove_if_later, &c, err)
           && (!c.has_removed || file_sync_folder(album, err));
}
