/* Finds where a table's numbers begin and what parts them. Titles and headers are passed over, but
 * a line that may be a row is refused, or else counted for a warning. */
#pragma once

#include "input/table_cells.h"

/* Lines that are passed over, though they may be rows. */
typedef struct {
    uint64_t count;
    uint32_t first_line;
} doubted_lines;

static inline void doubt_line(doubted_lines *lines, uint32_t line) {
    lines->first_line = lines->count++ == 0 ? line : lines->first_line;
}

typedef struct {
    text_position first_row;
    uint64_t margin;  /* empty cells before the numbers of every row */
    uint64_t columns; /* up to the last number of the first row */
    uint64_t names;   /* on the last line of text above; 0 where there is none */
    text_position names_start;
    doubted_lines empty_rows, text_rows; /* above the first row */
} table_header;

/* Sets the scanner's separator, and `has_one_column`. */
MUST_USE bool table_header_find(cell_scanner *s, table_header *out, error *err);

/* For a cell that holds text where a number belongs; `column` counts from 1. */
bool table_fail_on_text(const cell_scanner *s, const cell *c, uint64_t column, error *err);
