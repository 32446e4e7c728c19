/* Reads a data file (.npy, a table of text, or raw bytes) as a stream of a buffer's elements, in
 * C order and the device's layout, in fixed memory whatever the file's size or order. */
#pragma once

#include "base/arena.h"
#include "base/element.h"
#include "base/error.h"

/* The most that one open reader holds. */
#define DATA_READER_BYTES (512 * KIB)

typedef struct {
    const char *path;
    element_type type; /* what the values become */
    shape shape;       /* of the buffer that they fill */
    bool in_pieces;    /* the file holds any whole number of buffers; otherwise exactly one */
    bool has_frame;    /* the file holds frames, and only this one is read */
    int64_t frame;     /* negative counts from the end */
} data_request;

typedef struct data_reader data_reader;

/* Fails unless the file suits the request. Takes all of the reader's memory from `a`. */
MUST_USE bool data_reader_open(const data_request *request, arena *a, data_reader **out,
                               error *err);

/* How many elements the stream holds. */
uint64_t data_reader_count(const data_reader *reader);

/* Neither of these allocates. The elements must lie inside the stream. */
MUST_USE bool data_reader_seek(data_reader *reader, uint64_t element, error *err);
MUST_USE bool data_reader_read(data_reader *reader, void *out, uint64_t elements, error *err);

void data_reader_close(data_reader *reader);
