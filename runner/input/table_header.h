/* Finds where a table's numbers begin and what parts them. Titles and headers are passed over, but
 * never a line that may be a row of numbers with a mistake in it. */
#pragma once

#include "input/table_cells.h"

typedef struct {
    text_position first_row;
    uint64_t margin;  /* empty cells before the numbers of every row */
    uint64_t columns; /* up to the last number of the first row */
    uint64_t names;   /* on the last line of text above; 0 where there is none */
    text_position names_start;
} table_header;

/* Sets the scanner's separator, and `has_one_column`. */
MUST_USE bool table_header_find(cell_scanner *s, table_header *out, error *err);

/* For a cell that holds text where a number belongs; `column` counts from 1. */
bool table_fail_on_text(const cell_scanner *s, const cell *c, uint64_t column, error *err);
