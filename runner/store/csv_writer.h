/* Frames as rows of a table: the step, then each value. One writer serves all of a job's tables.
 * Its text waits in a buffer, so flush before turning to another stream. */
#pragma once

#include "base/output_spec.h"
#include "store/stream.h"

typedef struct csv_writer csv_writer;

uint64_t csv_writer_memory_bytes(void);
uint64_t csv_writer_disk_bytes(const output_spec *output, uint64_t frames);

csv_writer *csv_writer_new(arena *a);

/* "step,u" or "step,u[0][0],u[0][1],...". */
MUST_USE bool csv_put_header(csv_writer *w, stream *to, const output_spec *output, error *err);

MUST_USE bool csv_begin_row(csv_writer *w, stream *to, uint64_t step, error *err);
MUST_USE bool csv_put_values(csv_writer *w, stream *to, scalar_type scalar, const void *bytes,
                             uint64_t size_bytes, error *err);
void csv_end_row(csv_writer *w);

MUST_USE bool csv_flush(csv_writer *w, stream *to, error *err);
