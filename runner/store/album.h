/* An output's folder of pictures, and the index that holds each one's step, size and checksum. */
#pragma once

#include "store/png_writer.h"
#include "store/progress.h"

/* An entry of the index, as it is stored. */
typedef struct {
    uint64_t step;
    uint64_t size_bytes;
    uint64_t checksum;
} album_entry;

/* What the albums of a job share: the encoder, and the pictures that await a sync. */
typedef struct album_writer album_writer;

uint64_t album_writer_memory_bytes(const output_spec *outputs, uint32_t output_count);
album_writer *album_writer_new(const char *folder, const output_spec *outputs,
                               uint32_t output_count, arena *a);

/* The picture appears whole, by rename, and is durable after a sync of the writer and the album. */
MUST_USE bool album_add(album_writer *w, const char *album, const output_spec *output,
                        png_frame frame, uint64_t step, album_entry *entry, error *err);
MUST_USE bool album_writer_sync(album_writer *w, error *err);
void album_writer_close(album_writer *w);

/* Calls `visit` with the path and the entry of each recorded picture, until it fails. */
typedef bool album_visitor(void *context, const char *path, const album_entry *entry, error *err);
MUST_USE bool album_visit(const char *folder, const output_progress *recorded, album_visitor *visit,
                          void *context, error *err);

/* Deletes the pictures of `first_step` and later, durably, and nothing else. Follows no link. */
MUST_USE bool album_cut(const char *album, uint64_t first_step, error *err);
