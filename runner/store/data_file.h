/* An open data file, read by position. Reading allocates nothing. */
#pragma once

#include "base/file.h"

#define DATA_PAGE_BYTES (4 * KIB)

typedef struct {
    const char *path;
    file handle;
    uint64_t size_bytes;
    bool spares_cache; /* the file is huge, so what has been streamed leaves the page cache */
    bool is_direct;    /* large streams go around the page cache */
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

/* Going around the page cache saves a copy of every byte, which on a CPU device is time taken from
 * the kernels. This turns it on for a large file that is not cached, unless it is to be read
 * `again` and could stay there. It serves a stream whose `out` and `offset` lie equally far into a
 * page of DATA_PAGE_BYTES. */
void data_file_consider_direct(data_file *input, bool again);

/* Bad input in a file as a whole. */
#define fail_in_file(err, path, ...) fail_at((err), (source_place){.file = (path)}, __VA_ARGS__)
