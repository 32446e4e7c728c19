/* What a format of data files is asked, and what it must do. Each is one file, and a row of the
 * table in opened_file.c. A format gives scalars in C order; frames, vectors and shapes are seen to
 * above it. */
#pragma once

#include "input/input_file.h"
#include "model/data_options.h"
#include "model/output_spec.h"

/* The most that one open reader holds, unless it tells of its `room`. */
#define DATA_READER_BYTES (512 * KIB)

typedef struct {
    const char *path;      /* or a pattern */
    element_type type;     /* what the values become */
    shape shape;           /* of the buffer that they fill */
    bool in_pieces;        /* the file holds any whole number of buffers; otherwise exactly one */
    bool has_frame;        /* the file holds frames, and only this one is read */
    int64_t frame;         /* negative counts from the end */
    uint64_t least_pieces; /* with `in_pieces`: how many are sure to be read */
    /* For an earlier job's output, what that job wrote, since `raw` and `csv` do not say. */
    const output_spec *written_as;
    data_proof *proof; /* NULL takes whatever the file holds */
    data_options options;
    bool may_end_short;  /* with `in_pieces`: the last needs only be whole along its first axis */
    bool is_probe;       /* it is only to be described, and the request has no shape */
    bool is_part;        /* it is one of a pattern's files */
    data_room room;      /* for a pattern: what its check found */
    uint32_t threads;    /* that may read a pattern's files; 0 for one */
    uint64_t most_bytes; /* that a check may take to decode a picture; 0 for any */
} data_request;

/* A doubt about a file that reads, to follow its path: ":3: this line is …". Mostly empty. */
typedef struct {
    char text[1280];
} data_warning;

/* How many scalars the file would hold if it was meant in another way, and what to do then. */
typedef struct {
    uint64_t count; /* 0 where there is no such way */
    char advice[160];
} other_reading;

/* What a file says of itself. A complex number is a last axis of 2, a bool is a uchar, and a table
 * is doubles, [rows, columns], or [rows] where it has one column. */
typedef struct {
    bool known;      /* false for raw bytes, which a probe describes as uchars */
    bool is_picture; /* a single one, with no axis for pages */
    bool is_table;
    bool is_complex;
    bool has_fields; /* it holds structs, and `shape` counts those */
    scalar_type scalar;
    shape shape;
    uint32_t lanes; /* its scalars to an element; no format need set this */
    data_room room;
    /* For a pattern, after its check: all that its reader holds, and its files open at once. */
    uint64_t held_bytes, open_files;
    data_warning warning;
    other_reading others[4]; /* named where they would fit the buffer, and the file does not */
} data_description;

typedef struct {
    const char *name;        /* one of DATA_FORMAT_WORDS */
    const char *suffixes[4]; /* in any letter case */
    const char *contents;    /* "text", for the message that lists the suffixes */
    const char *signature;   /* first bytes that mark it under any name, or NULL */

    /* Only for a format of bare bytes, which any file may be and which cannot be probed: how many
     * of its scalars make an element. */
    uint32_t (*bare_lanes)(const data_request *request);

    /* Describes the file, and gets ready to give its values as `request->type.scalar`.
     * `input` outlives the state, and memory comes from `a`. */
    bool (*open)(const data_file *input, const data_request *request, arena *a,
                 data_description *found, void **state, error *err);

    /* Takes the memory that `found->room` told of, before the first `read`. May be NULL. */
    void (*ready)(void *state);

    /* Any range inside the file, though mostly the one behind the last. Allocates nothing. */
    bool (*read)(void *state, uint64_t first, uint64_t count, void *out, error *err);

    /* Fails if `read` would. NULL where `open` has shown that it will not. */
    bool (*check)(void *state, uint64_t first, uint64_t count, error *err);

    /* Frees what a library holds, also after an `open` that set the state and failed. May be
     * NULL. */
    void (*close)(void *state);
} input_format;

extern const input_format NPY_INPUT, RAW_INPUT, TABLE_INPUT, PNG_INPUT, TIFF_INPUT;
extern const input_format COLUMNS_INPUT; /* a table, where the request chooses columns */

/* Of a picture that a job has yet to write. */
data_room png_room_of(uint64_t width, uint64_t channels);
