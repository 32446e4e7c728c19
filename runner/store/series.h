/* An output that is a folder with a file for each frame, such as a series of pictures, and the
 * index that holds each file's step, size and checksum. */
#pragma once

#include "store/encoder.h"
#include "store/progress_record.h"

/* An entry of the index, as it is stored. */
typedef struct {
    uint64_t step;
    uint64_t size_bytes;
    uint64_t checksum;
} series_entry;

/* Syncing files together costs little more than syncing one. */
#define SERIES_MOST_UNSYNCED 32

/* What all the series of a job share: the draft, and the files that await a sync. */
typedef struct {
    stream draft;
    file unsynced[SERIES_MOST_UNSYNCED];
    uint32_t unsynced_count;
    uint64_t unsynced_bytes;
} series_writer;

/* Begins a file, which appears whole, by rename. After `series_show` it is durable once the writer
 * and its folder are synced. One that replaces a file of value is synced first. */
stream *series_draft(series_writer *w, const file *folder, file_name name);
MUST_USE bool series_show(series_writer *w, const char *output_name, error *err);
MUST_USE bool series_show_synced(series_writer *w, error *err);

/* Encodes a frame as such a file. */
MUST_USE bool series_add(series_writer *w, const file *folder, encoder *e, const frame_part *frame,
                         series_entry *entry, error *err);
MUST_USE bool series_writer_sync(series_writer *w, error *err);
void series_writer_close(series_writer *w);

/* Calls `visit` with the name and the entry of each recorded file, until it fails. */
typedef bool series_visitor(void *context, const char *name, const series_entry *entry, error *err);
MUST_USE bool series_visit(const file *folder, const output_progress *recorded,
                           series_visitor *visit, void *context, error *err);

/* Deletes the frames of `first_step` and later, durably, and nothing else. Follows no link. */
MUST_USE bool series_cut(const file *folder, const output_spec *series, uint64_t first_step,
                         error *err);
