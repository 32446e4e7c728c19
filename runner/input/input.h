/* Reads a data file, or the files of a pattern, as a stream of a buffer's elements, in C order and
 * the device's layout, in memory that is known in advance and does not grow. */
#pragma once

#include "base/hash.h"
#include "input/input_format.h"

/* Failures name the file, and in a table the line and column. Probing a table reads all of it.
 * Of the request, only the path and the options count. */
MUST_USE bool data_probe(const data_request *request, data_description *out, error *err);

typedef struct {
    data_warning warning;
    uint64_t elements;      /* in the stream */
    data_room room;         /* for the reader's request */
    uint64_t decoder_bytes; /* what the reader holds beyond DATA_READER_BYTES */
    uint64_t library_bytes; /* of those, what a library takes while the files are read */
} data_findings;

/* Finds whatever would make reading fail later, short of decoding a picture. Reads the values only
 * where one might not fit. */
MUST_USE bool data_check(const data_request *request, data_findings *out, error *err);

/* For an output that may not be written yet: whether `written_as` suits the request, and the memory
 * for at most so many frames. Opens no file. */
MUST_USE bool data_check_planned(const data_request *request, uint64_t frames, data_findings *out,
                                 error *err);

/* Of a file's bytes, or of those of a pattern's files. */
MUST_USE bool data_digest_files(const char *path, digest *out, error *err);

/* Whether the file is there, or the pattern matches any. */
bool data_exists(const char *path);

typedef struct data_reader data_reader;

/* Fails unless the file suits the request. Takes all of the reader's memory from `a`. */
MUST_USE bool data_reader_open(const data_request *request, arena *a, data_reader **out,
                               error *err);

/* How many elements the stream holds. */
uint64_t data_reader_count(const data_reader *reader);

/* Neither of these allocates. The elements must lie inside the stream. */
MUST_USE bool data_reader_seek(data_reader *reader, uint64_t element, error *err);
MUST_USE bool data_reader_read(data_reader *reader, void *out, uint64_t elements, error *err);

/* Takes NULL. */
void data_reader_close(data_reader *reader);
