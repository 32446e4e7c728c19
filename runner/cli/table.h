/* Text in aligned columns: `table t = {.arena = a}`, then rows and their cells. */
#pragma once

#include "base/text.h"

#define TABLE_MAX_COLUMNS 12

typedef struct {
    const char *cells[TABLE_MAX_COLUMNS];
    uint32_t count;
} table_line;

typedef struct {
    arena *arena;
    const char *indent;     /* may be NULL */
    uint32_t right_aligned; /* a bit for each column */
    bool has_heading;       /* a column that holds nothing below the first row is left out */
    table_line *lines;
    uint64_t line_count;
} table;

/* A first row, from titles separated by '|'. One that begins with '>' aligns its column right. */
void table_heading(table *t, const char *titles);

/* May hold users' bytes, which are made safe. */
PRINTF_LIKE(2, 3) void table_cell(table *t, const char *format, ...);

/* Begins a row, with two cells. */
PRINTF_LIKE(3, 4) void table_pair(table *t, const char *label, const char *format, ...);

const char *table_text(const table *t);
