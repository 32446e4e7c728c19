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

/* What all the series of a job share: the draft, and the files that await a sync. */
typedef struct series_writer series_writer;

uint64_t series_writer_memory_bytes(void);
series_writer *series_writer_new(const char *job_folder, arena *a);

/* The frame's file appears whole, by rename. It is durable after a sync of the writer and of the
 * folder `series`. */
MUST_USE bool series_add(series_writer *w, const char *series, encoder *e, const frame_part *frame,
                         series_entry *entry, error *err);
MUST_USE bool series_writer_sync(series_writer *w, error *err);
void series_writer_close(series_writer *w);

/* Calls `visit` with the path and the entry of each recorded file, until it fails. */
typedef bool series_visitor(void *context, const char *path, const series_entry *entry, error *err);
MUST_USE bool series_visit(const char *job_folder, const output_progress *recorded,
                           series_visitor *visit, void *context, error *err);

/* Deletes the frames of `first_step` and later, durably, and nothing else. Follows no link. */
MUST_USE bool series_cut(const char *series, const output_format *format, uint64_t first_step,
                         error *err);
