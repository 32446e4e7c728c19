/* One frame as a PNG picture, a row at a time. One writer serves all of a job's pictures, and
 * libpng takes its memory from the writer's. */
#pragma once

#include "base/output_spec.h"
#include "store/stream.h"

typedef struct png_writer png_writer;

/* A whole frame: in memory or, where `bytes` is NULL, at the start of a file. */
typedef struct {
    const unsigned char *bytes;
    const file *spool;
} png_frame;

/* For the outputs among these that are pictures. */
uint64_t png_writer_memory_bytes(const output_spec *outputs, uint32_t output_count);
png_writer *png_writer_new(const output_spec *outputs, uint32_t output_count, arena *a);

/* The most that one picture takes. */
uint64_t png_writer_disk_bytes(const output_spec *output);

MUST_USE bool png_write_frame(png_writer *w, const output_spec *output, png_frame frame, stream *to,
                              error *err);
