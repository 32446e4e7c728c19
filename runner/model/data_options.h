/* What a job says about how a data file is to be read. Zeros say nothing. */
#pragma once

#include "base/hash.h"

#define DATA_FORMAT_WORDS "npy raw csv png tiff"

typedef struct {
    const char *name; /* NULL for a column that goes by its number */
    uint64_t number;  /* from 0 */
} data_column;

typedef struct {
    const char *format; /* one of those words */
    uint64_t offset_bytes;
    const data_column *columns;
    uint32_t column_count;
} data_options;

/* Part of the stored format. Without options it gives `so_far`. */
digest data_options_digest(digest so_far, const data_options *options);

/* The memory for reading one file of a format that needs a decoder. Zeros for the others. */
typedef struct {
    uint64_t own_bytes;     /* from the reader's arena */
    uint64_t library_bytes; /* what a library takes from the heap by itself, at most */
    uint64_t code_bytes;    /* of that library, which all its readers share */
} data_room;
