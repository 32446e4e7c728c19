/* A table of text as a stream of scalars, row by row. Opening reads all of it, and fails if it is
 * ragged or ambiguous. Going back costs as much as reading from the start. */
#include "input/table_evidence.h"

#include <string.h>

typedef struct {
    cell_scanner scanner;
    table_header header;
    scalar_type to;
    uint64_t next;   /* the index of the next value */
    uint64_t column; /* cells read of the row under way */
    uint64_t filled; /* numbers read of it */
    doubted_lines empty_rows;
} table_reader;

/* Rows --------------------------------------------------------------------------------------- */

static bool fail_as_ragged(const table_reader *t, const cell *c, const char *what, error *err) {
    return fail_at(err, cells_place(&t->scanner, c->start),
                   "column %" PRIu64 " %s; the first row (line %" PRIu32 ") has %" PRIu64
                   " number%s. Give every row the same columns; write a missing value as nan",
                   t->column, what, t->header.first_row.line, t->header.columns,
                   plural(t->header.columns));
}

static bool fail_on_gap(table_reader *t, cell *c, error *err) {
    t->column = t->header.margin + t->filled + 1;
    return fail_as_ragged(t, c, "is empty", err);
}

static bool check_number(table_reader *t, cell *c, error *err) {
    if (t->column <= t->header.margin) {
        return fail_as_ragged(t, c, "holds a number below an empty cell", err);
    }
    if (t->column > t->header.margin + t->header.columns) {
        return fail_as_ragged(t, c, "holds one number too many", err);
    }
    return t->column == t->header.margin + t->filled + 1 || fail_on_gap(t, c, err);
}

static bool end_row(table_reader *t, cell *c, error *err) {
    /* A missing value in a table of one column is saved as "". */
    bool is_lone_gap = c->kind == CELL_EMPTY && c->quoted && t->column == 1;
    if ((t->filled > 0 || is_lone_gap) && t->filled < t->header.columns) {
        c->start.column += (uint32_t)strlen(c->text);
        return fail_on_gap(t, c, err);
    }
    if (t->filled == 0 && cells_may_be_missing(&t->scanner, c, t->column)) {
        doubt_line(&t->empty_rows, c->start.line);
    }
    t->column = 0;
    t->filled = 0;
    return true;
}

/* Leaves an empty cell at the table's end. */
static bool next_number(table_reader *t, cell *c, uint64_t *column, error *err) {
    do {
        if (!cells_next(&t->scanner, c, err)) {
            return false;
        }
        *column = ++t->column;
        if (c->kind == CELL_TEXT) {
            return table_fail_on_text(&t->scanner, c, t->column, err);
        }
        if (c->kind == CELL_NUMBER && !check_number(t, c, err)) {
            return false;
        }
        t->filled += c->kind == CELL_NUMBER;
        if (c->ends_row && !end_row(t, c, err)) {
            return false;
        }
    } while (c->kind == CELL_EMPTY && !(c->ends_row && cells_ended(&t->scanner)));
    return true;
}

static bool rewind_table(table_reader *t, error *err) {
    t->empty_rows = t->header.empty_rows;
    t->next = 0;
    t->column = 0;
    t->filled = 0;
    return cells_seek(&t->scanner, t->header.first_row, err);
}

static bool read_table(void *state, uint64_t first, uint64_t count, void *out, error *err) {
    table_reader *t = state;
    if (first < t->next && !rewind_table(t, err)) {
        return false;
    }
    uint64_t value_bytes = scalar_bytes(t->to);
    for (; t->next < first + count; t->next++) {
        cell c;
        uint64_t column = 0;
        if (!next_number(t, &c, &column, err)) {
            return false;
        }
        if (c.kind == CELL_EMPTY) {
            return fail_in_file(err, t->scanner.input->path,
                                "the table changed while it was being read");
        }
        if (t->next >= first
            && !cells_store(&t->scanner, &c, column, t->to,
                            (uint8_t *)out + (t->next - first) * value_bytes, err)) {
            return false;
        }
    }
    return true;
}

/* Opening ------------------------------------------------------------------------------------ */

static bool survey(table_reader *t, table_evidence *seen, error *err) {
    for (cell c = {0};; t->next++) {
        uint64_t column = 0;
        uint64_t unused = 0;
        if (!next_number(t, &c, &column, err)
            || (c.kind == CELL_NUMBER && !evidence_note(seen, &c, column, err))) {
            evidence_append_cause(seen, &c, err);
            return false;
        }
        if (c.kind == CELL_EMPTY) {
            return evidence_check_marks(seen, err);
        }
        if (!cells_store(&t->scanner, &c, column, t->to, &unused, err)) {
            return false;
        }
    }
}

static bool open_table(const data_file *input, const data_request *request, arena *a,
                       data_description *found, void **state, error *err) {
    table_reader *t = *state = ARENA_NEW(a, table_reader);
    t->to = request->type.scalar;
    table_evidence seen = {.scanner = &t->scanner, .header = &t->header};
    if (!cells_start(&t->scanner, input, err) || !table_header_find(&t->scanner, &t->header, err)
        || !rewind_table(t, err) || !survey(t, &seen, err)) {
        return false;
    }
    bool is_shape_given = request->shape.rank > 0 && !request->in_pieces && !request->has_frame;
    evidence_describe(&seen, t->empty_rows, is_shape_given, found);
    return true;
}

static void close_table(void *state) {
    decoder_close(&((table_reader *)state)->scanner.decoder);
}

const input_format TABLE_INPUT = {
    .name = "csv",
    .suffixes = {".csv", ".tsv", ".txt", ".dat"},
    .contents = "text",
    .open = open_table,
    .read = read_table,
    .close = close_table,
};
