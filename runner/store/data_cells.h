/* Cuts a text file into cells, through a fixed window, however long its lines are. It hides the
 * encoding, the line ends, quotes, comments and typographic characters. */
#pragma once

#include "base/encoding.h"
#include "store/data_file.h"
#include "store/data_number.h"

#define CELLS_WINDOW_BYTES (64 * KIB)

typedef struct {
    uint64_t offset;
    uint32_t line, column;
} text_position;

typedef enum { CELL_EMPTY, CELL_NUMBER, CELL_TEXT } cell_kind;

typedef struct {
    cell_kind kind;
    cell_number number;
    text_position start;
    bool quoted;
    bool ends_row;
    char text[CELL_TEXT_BYTES]; /* without quotes or the blanks around it; a long one is cut */
} cell;

typedef struct {
    const data_file *input;
    encoding encoding;
    char separator; /* ' ' stands for any run of blanks */
    bool has_one_column;
    text_position at;
    uint32_t character; /* the one at `at` */
    uint32_t character_bytes;
    bool failed; /* the text then seems to end, and the call under way fails */
    error *err;
    uint64_t window_start, window_bytes;
    uint8_t window[CELLS_WINDOW_BYTES];
} cell_scanner;

MUST_USE bool cells_start(cell_scanner *s, const data_file *input, error *err);

/* `to` is where a row began. */
MUST_USE bool cells_seek(cell_scanner *s, text_position to, error *err);

/* A blank line, a comment and the end of the file are each a row of one empty cell. */
MUST_USE bool cells_next(cell_scanner *s, cell *out, error *err);

bool cells_ended(const cell_scanner *s);

source_place cells_place(const cell_scanner *s, text_position at);
