/* An open data file, read by position. Reading allocates nothing. */
#pragma once

#include "base/file.h"

typedef struct {
    const char *path;
    file handle;
    uint64_t size_bytes;
    bool spares_cache; /* the file is huge, so what has been streamed leaves the page cache */
} data_file;

/* Fails unless `path` is an ordinary file. `path` must outlive `input`. */
MUST_USE bool data_file_open(const char *path, data_file *input, error *err);
void data_file_close(data_file *input);

/* Reads exactly `size_bytes`. */
MUST_USE bool data_file_read(const data_file *input, uint64_t offset, void *out,
                             uint64_t size_bytes, error *err);

/* The same, for a reader that will want the bytes that follow and not these again. */
MUST_USE bool data_file_stream(const data_file *input, uint64_t offset, void *out,
                               uint64_t size_bytes, error *err);

/* Bad input in a file as a whole. */
#define fail_in_file(err, path, ...) fail_at((err), (source_place){.file = (path)}, __VA_ARGS__)
