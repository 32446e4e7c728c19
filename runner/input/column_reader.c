/* Chosen columns of a table of text, in the order in which they are asked for. The others may hold
 * anything, but every row must have as many cells as the first, or values could slip sideways. */
#include "input/column_header.h"
#include "input/table_evidence.h"

#include <math.h>
#include <string.h>
#include <strings.h>

typedef struct {
    cell_scanner scanner;
    column_header header;
    scalar_type to;
    uint8_t *row;       /* the chosen values of the last that was read */
    uint64_t rows_read; /* since the first */
    doubted_lines empty_rows;
    double sum;          /* of the chosen values so far */
    uint32_t total_line; /* of the last row, if that looks like a spreadsheet's total; else 0 */
} column_reader;

/* What a row has shown so far. */
typedef struct {
    uint64_t cells, width; /* the second ends with the last that is filled */
    uint32_t taken;        /* of the chosen columns */
    cell fault;            /* the first chosen cell that is no number */
    uint64_t fault_column; /* from 1; 0 without one */
    double sum;
    bool has_text, says_total;
} row_state;

static bool names_a_total(const char *text) {
    static const char *const words[] = {"total", "totals", "grand total", "sum", "mean", "average"};
    size_t length = strcspn(text, ":");
    bool is_one = false;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        is_one = is_one || (strlen(words[i]) == length && strncasecmp(text, words[i], length) == 0);
    }
    return is_one;
}

static bool take_cell(column_reader *t, const cell *c, row_state *row, table_evidence *seen,
                      error *err) {
    const column_header *h = &t->header;
    uint64_t column = ++row->cells;
    row->width = c->kind != CELL_EMPTY ? column : row->width;
    if (seen != NULL) {
        seen->needs_commas |= c->kind == CELL_TEXT || (c->kind == CELL_NUMBER && c->number.mark);
        row->has_text |= c->kind == CELL_TEXT;
        row->says_total |= c->kind == CELL_TEXT && names_a_total(c->text);
    }
    for (; row->taken < h->count && h->chosen[row->taken].place + 1 == column; row->taken++) {
        void *out = t->row + (uint64_t)h->chosen[row->taken].slot * scalar_bytes(t->to);
        row->sum += c->kind == CELL_NUMBER ? number_as_real(c->number.value) : 0;
        if (c->kind != CELL_NUMBER && row->fault_column == 0) {
            row->fault = *c;
            row->fault_column = column;
        } else if (c->kind == CELL_NUMBER
                   && ((seen != NULL && !evidence_note(seen, c, column, err))
                       || !cells_store(&t->scanner, c, column, t->to, out, err))) {
            return false;
        }
    }
    return true;
}

static bool check_row(const column_reader *t, const row_state *row, text_position start,
                      error *err) {
    const column_header *h = &t->header;
    const cell_scanner *s = &t->scanner;
    bool fits_names =
        h->name_cells == 0 || (row->width <= h->name_cells && row->cells >= h->table.names);
    if (!fits_names || row->cells != h->table.columns) {
        return fail_at(err, cells_place(s, start),
                       "this row has %" PRIu64 " cell%s, and line %" PRIu32 " has %" PRIu64
                       ". Give every row the same columns, and put quotes around a cell that holds "
                       "the separator. A line that starts with # is passed over",
                       row->cells, plural(row->cells),
                       fits_names ? h->table.first_row.line : h->table.names_start.line,
                       fits_names ? h->table.columns : h->table.names);
    }
    if (row->taken < h->count) {
        return fail_at(err, cells_place(s, start),
                       "there is no column %" PRIu64 ": this row has %" PRIu64
                       ", and `columns` counts them from 0",
                       h->chosen[row->taken].place, row->cells);
    }
    if (row->fault_column > 0 && row->fault.kind == CELL_EMPTY) {
        return fail_at(err, cells_place(s, row->fault.start),
                       "column %" PRIu64 " is empty. Write a missing value as nan",
                       row->fault_column);
    }
    return row->fault_column == 0 || table_fail_on_text(s, &row->fault, row->fault_column, err);
}

/* Leaves `*is_found` false at the table's end. `seen` may be NULL. */
static bool next_row(column_reader *t, table_evidence *seen, bool *is_found, error *err) {
    for (*is_found = false; !cells_ended(&t->scanner);) {
        text_position start = t->scanner.at;
        row_state row = {0};
        cell c = {0};
        while (!c.ends_row) {
            if (!cells_next(&t->scanner, &c, err) || !take_cell(t, &c, &row, seen, err)) {
                return false;
            }
        }
        if (row.width > 0) {
            *is_found = true;
            bool adds_up = t->rows_read > 2 && fabs(row.sum - t->sum) < 1e-9 * fabs(t->sum);
            t->total_line = row.says_total || (row.has_text && adds_up) ? start.line : 0;
            t->sum += row.sum;
            t->rows_read++;
            return check_row(t, &row, start, err);
        }
        if (cells_may_be_missing(&t->scanner, &c, row.cells)) {
            doubt_line(&t->empty_rows, start.line);
        }
    }
    return true;
}

static bool rewind_rows(column_reader *t, error *err) {
    t->rows_read = 0;
    t->empty_rows = t->header.table.empty_rows;
    return cells_seek(&t->scanner, t->header.table.first_row, err);
}

static bool read_columns(void *state, uint64_t first, uint64_t count, void *out, error *err) {
    column_reader *t = state;
    uint64_t width = t->header.count, value_bytes = scalar_bytes(t->to);
    if (first / width + 1 < t->rows_read && !rewind_rows(t, err)) {
        return false;
    }
    for (uint64_t done = 0, length = 0; done < count; done += length) {
        uint64_t at = first + done;
        for (bool is_found = true; t->rows_read <= at / width;) {
            if (!next_row(t, NULL, &is_found, err)) {
                return false;
            }
            if (!is_found) {
                return fail_in_file(err, t->scanner.input->path,
                                    "the table changed while it was being read");
            }
        }
        length = min_u64(count - done, width - at % width);
        memcpy((uint8_t *)out + done * value_bytes, t->row + at % width * value_bytes,
               length * value_bytes);
    }
    return true;
}

static bool open_columns(const data_file *input, const data_request *request, arena *a,
                         data_description *found, void **state, error *err) {
    column_reader *t = *state = ARENA_NEW(a, column_reader);
    const column_header *h = &t->header;
    t->to = request->type.scalar;
    t->row = arena_alloc(a, request->options.column_count, scalar_bytes(t->to));
    if (!cells_start(&t->scanner, input, err)
        || !column_header_find(&t->scanner, &request->options, a, &t->header, err)
        || !rewind_rows(t, err)) {
        return false;
    }
    table_evidence seen = {.scanner = &t->scanner, .header = &h->table};
    seen.needs_commas = h->name_cells > 0;
    for (bool is_found = true; is_found;) {
        if (!next_row(t, &seen, &is_found, err)) {
            return false;
        }
    }
    evidence_describe(&seen, t->empty_rows, true, found);
    memset(found->others, 0, sizeof found->others);
    found->shape = h->count > 1 ? (shape){2, {t->rows_read, h->count}} : (shape){1, {t->rows_read}};
    if (h->may_count_columns) {
        evidence_warn_of_counting(&found->warning, h->table.first_row.line);
    }
    if (t->total_line > 0) {
        evidence_warn(
            &found->warning, t->total_line,
            "this line is read as a row, but it may be a total of those above it\n  If it "
            "is, start it with #.");
    }
    return evidence_check_marks(&seen, err) && rewind_rows(t, err);
}

static void close_columns(void *state) {
    decoder_close(&((column_reader *)state)->scanner.decoder);
}

const input_format COLUMNS_INPUT = {
    .name = "csv",
    .open = open_columns,
    .read = read_columns,
    .close = close_columns,
};
