/* Runs the formats' `begin` and `encode` for all of a job's outputs. It holds their workspaces, and
 * the buffered FILE through which their bytes reach a stream. After a failure it writes no more. */
#pragma once

#include "output/output_format.h"
#include "store/growing_file.h"

typedef struct encoder encoder;

uint64_t encoder_memory_bytes(const output_spec *outputs, uint32_t output_count);
encoder *encoder_new(const output_spec *outputs, uint32_t output_count, arena *a);

/* Sends what follows to `to`, behind the format's beginning if that is empty. */
void encoder_attach(encoder *e, const output_spec *output, stream *to);
MUST_USE bool encoder_put(encoder *e, const frame_part *part, error *err);

/* Comes before the stream is used, and before another is attached. */
MUST_USE bool encoder_flush(encoder *e, error *err);

void encoder_close(encoder *e);
