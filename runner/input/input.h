/* Reads a data file (.npy, a table of text, or raw bytes) as a stream of a buffer's elements, in
 * C order and the device's layout, in fixed memory whatever the file's size or order. */
#pragma once

#include "base/hash.h"
#include "input/input_format.h"

/* Failures name the file, and in a table the line and column. Probing a table reads all of it. */
MUST_USE bool data_probe(const char *path, data_description *out, error *err);

/* Finds whatever would make reading fail later. Reads the values only where one might not fit.
 * `elements` is how many the stream holds. */
MUST_USE bool data_check(const data_request *request, data_warning *warning, uint64_t *elements,
                         error *err);

/* For an output that is not written yet: whether `written_as` suits the request. Opens no file. */
MUST_USE bool data_check_planned(const data_request *request, error *err);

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
