/* A table of text as a stream of scalars, row by row. */
#pragma once

#include "store/data.h"
#include "store/data_file.h"

typedef struct table_reader table_reader;

/* Reads the whole table once. Fails if it is ragged or ambiguous, or holds anything but numbers
 * that fit `to`. The file must outlive the reader. */
MUST_USE bool table_reader_open(const data_file *input, scalar_type to, arena *a,
                                table_reader **out, data_description *found, error *err);

/* Allocates nothing. Going back costs as much as reading from the start. */
MUST_USE bool table_read(table_reader *t, uint64_t first, uint64_t count, void *out, error *err);
