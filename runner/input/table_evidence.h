/* What only a whole table shows: whether its points and commas can be read in two ways, and
 * whether its first row or column may be labels. */
#pragma once

#include "input/input_format.h"
#include "input/table_header.h"

/* It starts with the first two fields set, and the rest zero. */
typedef struct {
    const cell_scanner *scanner;
    const table_header *header;
    uint64_t count, rows;    /* numbers and rows so far */
    cell first_marked;       /* the first number with a point or a comma; empty if there is none */
    bool is_decimal;         /* some number's mark cannot part thousands */
    bool needs_commas;       /* some number after the first column cannot be another's decimals */
    bool needs_columns;      /* some row cannot be one number with marks in it */
    bool has_leading_zero;   /* after the first column */
    uint64_t bare_columns;   /* a bit for each that has a number with no mark */
    uint64_t padded_columns; /* and for each with a marked one that ends in 0 */
    uint64_t counting_cells; /* of the first row, those that hold their own index */
    uint64_t counting_rows;  /* those that begin with their own number */
    bool counts_from_one;    /* the rows, that is */
    uint64_t whole_cells;    /* of the first row, those that are written as counts */
    uint64_t sizes[2];       /* and its first two */
    uint32_t row_line;       /* of the latest row */
} table_evidence;

/* Takes each number in turn; `column` counts from 1. Fails if the marks contradict each other. */
MUST_USE bool evidence_note(table_evidence *seen, const cell *c, uint64_t column, error *err);

/* After the last number: fails if the marks are ambiguous. */
MUST_USE bool evidence_check_marks(const table_evidence *seen, error *err);

/* The table's shape, what was passed over but may be rows, and what was read as values but may be
 * labels or parts of values. A shape that the job gives settles the latter. */
void evidence_describe(const table_evidence *seen, doubted_lines empty_rows, bool is_shape_given,
                       data_description *out);

/* Adds to a failure at this cell, where the likely cause is a header of numbers or a count. */
void evidence_append_cause(const table_evidence *seen, const cell *c, error *err);

/* Adds a doubt; a `line` of 0 is the whole table. */
void evidence_warn(data_warning *warning, uint32_t line, const char *doubt);

/* For a first row of 0, 1, 2, … */
void evidence_warn_of_counting(data_warning *warning, uint32_t line);
