/* Reads a data file (.npy, a table of text, or raw bytes) as a stream of a buffer's elements, in
 * C order and the device's layout, in fixed memory whatever the file's size or order. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/output_spec.h"

/* The most that one open reader holds. */
#define DATA_READER_BYTES (512 * KIB)

typedef struct {
    const char *path;
    element_type type;     /* what the values become */
    shape shape;           /* of the buffer that they fill */
    bool in_pieces;        /* the file holds any whole number of buffers; otherwise exactly one */
    bool has_frame;        /* the file holds frames, and only this one is read */
    int64_t frame;         /* negative counts from the end */
    uint64_t least_pieces; /* with `in_pieces`: how many are sure to be read */
    /* For an earlier job's output, what that job wrote, since `raw` and `csv` do not say. */
    const output_spec *written_as;
} data_request;

/* What was read as a table's values, and may be its labels or parts of values. Sound tables look
 * the same. */
typedef struct {
    uint32_t header_line; /* the first row's, if rows follow it and no names stand above; else 0 */
    bool numbers_columns; /* that row is 0, 1, 2 and so on, as pandas heads unnamed columns */
    bool may_be_split;    /* each row could as well be one number: "1,5", "12 500" */
    bool seems_split;     /* and it has one name, or a cell such as "000" */
    bool numbers_rows;    /* the first column counts the rows, and the names are one short */
} table_doubts;

/* What a file says of itself. A complex number is a last axis of 2, a bool is a uchar, and a table
 * is doubles, [rows, columns], or [rows] where it has one column. */
typedef struct {
    bool known; /* false for raw bytes, which have only a size */
    bool is_table;
    bool is_complex;
    scalar_type scalar;
    shape shape;
    table_doubts doubts;
} data_description;

/* Failures name the file, and in a table the line and column. Probing a table reads all of it. */
MUST_USE bool data_probe(const char *path, data_description *out, error *err);

/* Finds whatever would make reading fail later. Reads the values only where one might not fit. */
MUST_USE bool data_check(const data_request *request, table_doubts *doubts, error *err);

static inline bool table_doubts_call_for_warning(table_doubts doubts) {
    return doubts.numbers_columns || doubts.numbers_rows || doubts.seems_split;
}

/* For a table that no given shape bears out. Says nothing where there is no doubt. */
void data_warn(const char *path, table_doubts doubts, const logger *log);

/* For an output that is not written yet: whether `written_as` suits the request. Opens no file. */
MUST_USE bool data_check_planned(const data_request *request, error *err);

/* The digest of the file's bytes, in fixed memory. */
MUST_USE bool data_digest(const char *path, digest *out, error *err);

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
