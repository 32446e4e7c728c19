#include "store/growing_file.h"

#include "base/checked.h"
#include "store/stored_file.h"

#include <fcntl.h>

/* A slice is hashed while the write has left it in the processor's cache. */
#define SLICE_BYTES (512 * KIB)
/* The disk is asked to take this much at a time, and may be that far behind. */
#define SEND_BYTES (2 * MIB)
#define BEHIND_BYTES (32 * MIB)

static uint64_t end_of(const stream *s) {
    return s->header_bytes + s->sum.size_bytes;
}

bool stream_reopen(stream *s, const checksum_mark *mark, error *err) {
    uint64_t end_bytes = s->header_bytes + mark->size_bytes;
    s->is_shown = true;
    s->sent_bytes = s->dropped_bytes = round_down(end_bytes, SEND_BYTES);
    return stored_check(s->folder, s->name.text, STORED_FILE, end_bytes, err)
           && file_open_in(&s->file, s->folder, s->name.text, O_RDWR | O_NOFOLLOW, err)
           && checksum_continue(&s->sum, mark, &s->file, s->header_bytes, err);
}

static bool put_stop(stream *s, error *err) {
    s->is_unsynced = true;
    return file_write_at(&s->file, s->stop.bytes, s->stop.size_bytes, end_of(s), err);
}

bool stream_cut(stream *s, error *err) {
    if (s->stop.size_bytes > 0 && !(put_stop(s, err) && stream_sync(s, err))) {
        return false;
    }
    s->is_unsynced = true;
    return file_truncate(&s->file, end_of(s) + layout_tail_bytes(s->stop), err);
}

static bool prepare_to_change(stream *s, error *err) {
    if (!s->file.is_open && !file_create_in(&s->file, s->folder, s->draft_name.text, err)) {
        return false;
    }
    s->file.path = s->name.text; /* the name that the user knows */
    s->is_unsynced = true;
    return true;
}

static bool write_behind(stream *s, error *err) {
    uint64_t ready_bytes = round_down(end_of(s), SEND_BYTES);
    if (ready_bytes <= s->sent_bytes) {
        return true;
    }
    if (!file_write_back(&s->file, s->sent_bytes, ready_bytes - s->sent_bytes, false, err)) {
        return false;
    }
    s->sent_bytes = ready_bytes;
    uint64_t overdue_bytes = capped_sub(s->sent_bytes - s->dropped_bytes, BEHIND_BYTES);
    if (overdue_bytes > 0) {
        if (!file_write_back(&s->file, s->dropped_bytes, overdue_bytes, true, err)) {
            return false;
        }
        file_drop_pages(&s->file, s->dropped_bytes, overdue_bytes);
        s->dropped_bytes += overdue_bytes;
    }
    return true;
}

/* Takes a slice, or as much of it as belongs in the stop's place. */
static bool put_slice(stream *s, const void *bytes, uint64_t *size_bytes, error *err) {
    if (s->unsettled_bytes >= s->stop.size_bytes) {
        return file_write_at(&s->file, bytes, *size_bytes, end_of(s), err);
    }
    *size_bytes = min_u64(*size_bytes, s->stop.size_bytes - s->unsettled_bytes);
    memcpy(s->held + s->unsettled_bytes, bytes, *size_bytes);
    return s->unsettled_bytes > 0 || put_stop(s, err);
}

bool stream_append(stream *s, const void *bytes, uint64_t size_bytes, error *err) {
    const unsigned char *next = bytes;
    while (size_bytes > 0) {
        uint64_t slice_bytes = min_u64(size_bytes, SLICE_BYTES - end_of(s) % SLICE_BYTES);
        if (!prepare_to_change(s, err) || !put_slice(s, next, &slice_bytes, err)) {
            return false;
        }
        s->unsettled_bytes += slice_bytes;
        checksum_add(&s->sum, next, slice_bytes);
        if (!write_behind(s, err)) {
            return false;
        }
        next += slice_bytes;
        size_bytes -= slice_bytes;
    }
    return true;
}

bool stream_put_header(stream *s, const void *header, error *err) {
    return prepare_to_change(s, err) && file_write_at(&s->file, header, s->header_bytes, 0, err);
}

bool stream_settle(stream *s, error *err) {
    uint64_t stop_at = end_of(s) - s->unsettled_bytes;
    if (s->stop.size_bytes == 0 || s->unsettled_bytes == 0) {
        return true;
    }
    s->unsettled_bytes = 0;
    return (!s->stop.stays || put_stop(s, err)) && (!s->is_shown || stream_sync(s, err))
           && prepare_to_change(s, err)
           && file_write_at(&s->file, s->held, s->stop.size_bytes, stop_at, err);
}

bool stream_sync(stream *s, error *err) {
    if (!s->is_unsynced) {
        return true;
    }
    if (!file_sync(&s->file, err)) {
        return false;
    }
    file_drop_pages(&s->file, 0, 0);
    s->sent_bytes = s->dropped_bytes = round_down(end_of(s), SEND_BYTES);
    s->is_unsynced = false;
    return true;
}

bool stream_show(stream *s, error *err) {
    s->is_shown = file_rename_in(s->folder, s->draft_name.text, s->name.text, err);
    return s->is_shown;
}

void stream_close(stream *s) {
    error ignored;
    bool is_gone =
        !s->file.is_open || s->is_shown || file_remove_in(s->folder, s->draft_name.text, &ignored);
    (void)is_gone; /* the next run removes it otherwise */
    file_close(&s->file);
}
