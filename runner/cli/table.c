#include "cli/table.h"

#include "base/safe_text.h"
#include "cli/display.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { GAP = 2, CELL_BYTES = 1024 };

void table_heading(table *t, const char *titles) {
    t->has_heading = true;
    (void)ARENA_PUSH(t->arena, t->lines, t->line_count);
    for (uint32_t column = 0; *titles != '\0'; column++) {
        if (*titles == '>') {
            t->right_aligned |= 1U << column;
            titles++;
        }
        size_t length = strcspn(titles, "|");
        table_cell(t, "%.*s", (int)length, titles);
        titles += length + (titles[length] == '|');
    }
}

PRINTF_LIKE(2, 0) static void add_cell(table *t, const char *format, va_list args) {
    char cell[CELL_BYTES];
    vsnprintf(cell, sizeof cell, format, args);
    table_line *line = &t->lines[t->line_count - 1];
    line->cells[line->count++] = encoding_safe_copy(cell, SAFE_FOR_ONE_LINE, t->arena);
}

void table_cell(table *t, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add_cell(t, format, args);
    va_end(args);
}

void table_pair(table *t, const char *label, const char *format, ...) {
    (void)ARENA_PUSH(t->arena, t->lines, t->line_count);
    table_cell(t, "%s", label);
    va_list args;
    va_start(args, format);
    add_cell(t, format, args);
    va_end(args);
}

static const char *cell_at(const table *t, uint64_t row, uint32_t column) {
    return column < t->lines[row].count ? t->lines[row].cells[column] : "";
}

/* 0 for a column that is left out. */
static size_t column_width(const table *t, uint32_t column) {
    size_t width = 0;
    for (uint64_t row = t->has_heading ? 1 : 0; row < t->line_count; row++) {
        width = max_u64(width, display_width(cell_at(t, row, column)));
    }
    return width == 0 ? 0 : max_u64(width, display_width(cell_at(t, 0, column)));
}

const char *table_text(const table *t) {
    text out = {.arena = t->arena};
    size_t widths[TABLE_MAX_COLUMNS];
    for (uint32_t column = 0; column < TABLE_MAX_COLUMNS; column++) {
        widths[column] = column_width(t, column);
    }
    for (uint64_t row = 0; row < t->line_count; row++) {
        text_add(&out, t->indent ? t->indent : "");
        size_t owed = 0; /* spaces are written only before text, so no line ends in one */
        for (uint32_t column = 0; column < TABLE_MAX_COLUMNS; column++) {
            if (widths[column] == 0) {
                continue;
            }
            const char *cell = cell_at(t, row, column);
            size_t spare = widths[column] - display_width(cell);
            size_t before = (t->right_aligned >> column & 1U) != 0 ? spare : 0;
            owed += before;
            if (cell[0] != '\0') {
                text_printf(&out, "%*s%s", (int)owed, "", cell);
                owed = 0;
            }
            owed += spare - before + GAP;
        }
        text_add(&out, "\n");
    }
    return text_string(&out);
}
