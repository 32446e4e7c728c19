/* An open data file, read by position. Reading allocates nothing. */
#pragma once

#include "base/file.h"
#include "base/files/file_stamp.h"

/* What a file held when a job's identity was taken. */
typedef struct {
    digest contents;
    digest stamp; /* under which it is known to hold that; zeros if there is none */
} data_proof;

typedef struct {
    const char *path;
    file handle;
    uint64_t start_bytes; /* passed over: positions and the size count from there */
    uint64_t size_bytes;
    bool spares_cache; /* the file is huge, so what has been streamed leaves the page cache */
    data_proof *proof;
} data_file;

/* Fails unless `path` is an ordinary file. `path` must outlive `input`. */
MUST_USE bool data_file_open(const char *path, data_file *input, error *err);
void data_file_close(data_file *input);

/* From here on a read gives the bytes that were hashed, or fails. A file whose stamp changes is
 * hashed again, and the proof gets the new stamp if the bytes are the same. Takes NULL. */
MUST_USE bool data_file_hold_to(data_file *input, data_proof *proof, error *err);

/* After that, and before any read. */
MUST_USE bool data_file_pass_over(data_file *input, uint64_t size_bytes, error *err);

/* Whether so many bytes would crowd the page cache. */
bool data_is_huge(uint64_t size_bytes);

/* How one file, or several, stand now. */
typedef struct {
    file_stamp (*stamp)(const void *context);
    bool (*hash)(const void *context, digest *out, error *err);
    const void *context;
} data_witness;

/* Gives the proof a new stamp if the bytes are the same, once they are no longer being written. */
MUST_USE bool data_prove_again(data_proof *proof, const data_witness *witness, const char *path,
                               error *err);

/* The digest of a file's bytes, in fixed memory. */
MUST_USE bool data_digest(const char *path, digest *out, error *err);

/* Returns false. */
bool data_fail_changed(const char *path, error *err);

/* Reads exactly `size_bytes`. */
MUST_USE bool data_file_read(const data_file *input, uint64_t offset, void *out,
                             uint64_t size_bytes, error *err);

/* The same, for a reader that will want the bytes that follow and not these again. */
MUST_USE bool data_file_stream(const data_file *input, uint64_t offset, void *out,
                               uint64_t size_bytes, error *err);

/* Bad input in a file as a whole. */
#define fail_in_file(err, path, ...) fail_at((err), (source_place){.file = (path)}, __VA_ARGS__)
