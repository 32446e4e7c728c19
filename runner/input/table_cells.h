/* Cuts a text file into cells, in fixed memory, however long its lines are. It hides the
 * encoding, the line ends, quotes, comments and typographic characters. */
#pragma once

#include "base/encoding.h"
#include "input/input_file.h"
#include "input/table_number.h"
#include "model/element.h"

/* The file is decoded in pieces of this size. */
#define CELLS_PIECE_BYTES (32 * KIB)

typedef struct {
    uint64_t piece; /* where that begins in the file */
    uint32_t index; /* in its text */
    uint32_t line, column;
} text_position;

typedef enum { CELL_EMPTY, CELL_NUMBER, CELL_TEXT } cell_kind;

typedef struct {
    cell_kind kind;
    cell_number number;
    text_position start;
    bool quoted;
    bool ends_row;
    bool has_comment;
    bool has_hashes; /* that comment is ### and no more, as a spreadsheet shows a wide number */
    char text[CELL_TEXT_BYTES]; /* without quotes or the blanks around it; a long one is cut */
} cell;

typedef struct {
    const data_file *input;
    decoder decoder;
    char separator; /* ' ' stands for any run of blanks */
    bool has_one_column;
    text_position at;
    char character; /* the one at `at`; BEYOND_ASCII for any such that imitates none */
    uint32_t character_bytes;
    bool failed; /* the text then seems to end, and the call under way fails */
    error *err;
    uint64_t piece_start, piece_end; /* of the piece that `text` holds */
    uint32_t text_bytes;
    char piece[CELLS_PIECE_BYTES];
    char text[DECODER_GROWTH * CELLS_PIECE_BYTES + 1];
} cell_scanner;

/* Takes a zeroed scanner. */
MUST_USE bool cells_start(cell_scanner *s, const data_file *input, error *err);

/* `to` is where a row began. */
MUST_USE bool cells_seek(cell_scanner *s, text_position to, error *err);

/* A blank line, a comment and the end of the file are each a row of one empty cell. */
MUST_USE bool cells_next(cell_scanner *s, cell *out, error *err);

/* For a row of `cells` empty cells, of which `last` has just been read: whether that is how a
 * program would save missing values. */
bool cells_may_be_missing(const cell_scanner *s, const cell *last, uint64_t cells);

/* Writes a number as a `to`, or fails with its place; `column` counts from 1. */
MUST_USE bool cells_store(const cell_scanner *s, const cell *c, uint64_t column, scalar_type to,
                          void *out, error *err);

bool cells_ended(const cell_scanner *s);

source_place cells_place(const cell_scanner *s, text_position at);
