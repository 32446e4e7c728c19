/* Finds a table's chosen columns, its first row and what parts its cells. Other columns may hold
 * text, so a row is told from a title by the chosen cells alone. */
#pragma once

#include "input/table_header.h"
#include "model/data_options.h"

typedef struct {
    uint64_t place; /* among a row's cells, from 0 */
    uint32_t slot;  /* among the chosen, as they were asked for */
} chosen_column;

typedef struct {
    table_header table;    /* `columns` counts every cell of the first row */
    chosen_column *chosen; /* by place */
    uint32_t count;
    uint64_t name_cells;    /* of the line that has the chosen names; 0 if all go by number */
    bool may_count_columns; /* the first row is 0, 1, 2, …, with no names above it */
} column_header;

/* Sets the scanner's separator, and `has_one_column`. A line that may be a row with a mistake is
 * given as the first row, so that reading it names the mistake. */
MUST_USE bool column_header_find(cell_scanner *s, const data_options *options, arena *a,
                                 column_header *out, error *err);
