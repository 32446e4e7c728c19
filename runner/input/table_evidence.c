#include "input/table_evidence.h"

#include "base/units.h"

#include <stdio.h>
#include <string.h>

/* Points and commas -------------------------------------------------------------------------- */

static bool note_marks(table_evidence *seen, const cell *c, uint64_t column, error *err) {
    char mark = c->number.mark;
    seen->needs_commas |= mark != '\0'
                          || (column > 1 && column == seen->header->columns
                              && (c->text[0] < '0' || c->text[0] > '9'));
    uint64_t column_bit = column <= 64 ? UINT64_C(1) << (column - 1) : 0;
    if (mark == '\0') {
        seen->bare_columns |= c->number.value.is_real ? 0 : column_bit;
        return true;
    }
    if (c->number.may_group && c->text[strlen(c->text) - 1] == '0') {
        seen->padded_columns |= column_bit;
    }
    if (mark == ',' && !c->quoted && seen->header->columns == 1
        && seen->scanner->separator == ' ') {
        return fail_at(err, cells_place(seen->scanner, c->start),
                       "\"%.60s\" may be one number or two, and the first row (line %" PRIu32
                       ") has one. Write decimal points, and give every row the same columns",
                       c->text, seen->header->first_row.line);
    }
    if (seen->first_marked.kind == CELL_EMPTY) {
        seen->first_marked = *c;
    }
    seen->is_decimal |= !c->number.may_group;
    return mark == seen->first_marked.number.mark
           || fail_at(err, cells_place(seen->scanner, c->start),
                      "column %" PRIu64 " holds \"%.60s\", but line %" PRIu32
                      " has \"%.60s\". Write one decimal mark throughout, and no thousands "
                      "separators",
                      column, c->text, seen->first_marked.start.line, seen->first_marked.text);
}

/* Semicolons go with decimal commas, and other separators with decimal points. The other mark is
 * taken as decimal only where some number shows that it is, and so is any mark in a column that
 * has both "1.000" and "7", which no format for decimals writes. */
bool evidence_check_marks(const table_evidence *seen, error *err) {
    const cell *c = &seen->first_marked;
    char usual = seen->scanner->separator == ';' ? ',' : '.';
    bool is_doubtful =
        c->number.mark != usual
        || (seen->scanner->separator != ',' && (seen->bare_columns & seen->padded_columns) != 0);
    if (c->kind != CELL_EMPTY && is_doubtful && !seen->is_decimal) {
        return fail_at(err, cells_place(seen->scanner, c->start),
                       "\"%.60s\" is ambiguous: its %s may mark decimals or thousands. Save the "
                       "table with commas between cells, decimal points and no thousands "
                       "separators",
                       c->text, c->number.mark == ',' ? "comma" : "point");
    }
    const table_header *h = seen->header;
    if (seen->scanner->separator == ',' && !seen->needs_commas && h->names < h->columns
        && h->columns <= 2 * h->names) {
        return fail_at(err, cells_place(seen->scanner, h->first_row),
                       "this row is ambiguous: it has %" PRIu64 " numbers under %" PRIu64
                       " name%s, so its commas may mark decimals or thousands. Write decimal "
                       "points and no thousands separators, or start line %" PRIu32
                       " with # if it is a title",
                       h->columns, h->names, plural(h->names), h->names_start.line);
    }
    return true;
}

/* Whether the cell could be the part of one number that stands at this place, from 0. */
static bool may_be_part(const table_evidence *seen, const cell *c, uint64_t place) {
    char separator = seen->scanner->separator;
    const char *text = c->text + (place == 0 && c->text[0] == '-');
    size_t digits = strspn(text, "0123456789");
    bool is_bare = text[digits] == '\0';
    if (c->quoted || digits == 0 || (separator != ',' && separator != ' ')) {
        return false;
    }
    if (separator == ',' && seen->header->columns == 2
        && (is_bare || (place == 0 && c->number.may_group))) {
        return true;
    }
    bool is_last = place + 1 == seen->header->columns;
    return (place == 0 ? digits <= 3 : digits == 3)
           && (is_bare || (is_last && text[digits] == c->number.mark));
}

static void note_parts(table_evidence *seen, const cell *c, uint64_t place) {
    seen->needs_columns = seen->needs_columns || !may_be_part(seen, c, place);
    seen->has_leading_zero |= place > 0 && c->text[0] == '0' && c->text[1] >= '0';
}

/* Labels ------------------------------------------------------------------------------------- */

/* As a label is written: not "1.0", and not "TRUE". */
static bool is_written_as(const cell *c, uint64_t label) {
    return !c->number.value.is_real && (uint64_t)c->number.value.integer == label
           && c->text[0] >= '0' && c->text[0] <= '9';
}

static void note_labels(table_evidence *seen, const cell *c, uint64_t column) {
    if (seen->count == 0) {
        seen->counts_from_one = is_written_as(c, 1);
    }
    if (seen->count < seen->header->columns) {
        seen->counting_cells += is_written_as(c, seen->count);
        seen->whole_cells += is_written_as(c, (uint64_t)c->number.value.integer);
    }
    if (seen->count < COUNT_OF(seen->sizes)) {
        seen->sizes[seen->count] = (uint64_t)c->number.value.integer;
    }
    if (column == seen->header->margin + 1) {
        seen->counting_rows += is_written_as(c, seen->rows + seen->counts_from_one);
        seen->row_line = c->start.line;
        seen->rows++;
    }
}

bool evidence_note(table_evidence *seen, const cell *c, uint64_t column, error *err) {
    note_labels(seen, c, column);
    note_parts(seen, c, column - seen->header->margin - 1);
    seen->count++;
    return note_marks(seen, c, column, err);
}

static bool lacks_names(const table_header *h) {
    return h->names < h->columns;
}

void evidence_warn(data_warning *warning, uint32_t line, const char *doubt) {
    size_t used = strlen(warning->text);
    char place[32] = "";
    if (line > 0) {
        snprintf(place, sizeof place, used > 0 ? "on line %" PRIu32 ", " : ":%" PRIu32, line);
    }
    snprintf(warning->text + used, sizeof warning->text - used,
             used > 0 ? "\n  Also, %s%s" : "%s: %s", place, doubt);
}

static void warn_of_lines(data_warning *warning, doubted_lines lines, const char *row) {
    char more[64] = "";
    char doubt[320];
    if (lines.count > 1) {
        snprintf(more, sizeof more, " (with %s more)", format_count(lines.count - 1).text);
    }
    snprintf(doubt, sizeof doubt,
             "this line is passed over%s, but it may be %s\n  If it is, write plain numbers, with "
             "nan for a missing one. If not, start it with \"# \".",
             more, row);
    if (lines.count > 0) {
        evidence_warn(warning, lines.first_line, doubt);
    }
}

void evidence_warn_of_counting(data_warning *warning, uint32_t line) {
    evidence_warn(
        warning, line,
        "this line is read as a row, but it counts the columns from 0, as a header from pandas "
        "does\n  If it is a header, start it with #, or save with header=False. If it is a row, "
        "put the columns' names above it.");
}

/* As in "3", or "3 2", above three rows of two. */
static bool first_row_gives_size(const table_evidence *seen) {
    uint64_t columns = seen->header->columns;
    return seen->whole_cells == columns && seen->rows > 2 && seen->sizes[0] == seen->rows - 1
           && (columns == 1 || (columns == 2 && seen->sizes[1] == 2));
}

/* Sound tables look the same, so nothing is dropped or joined on a guess. */
static void doubt_labels(const table_evidence *seen, data_description *out) {
    const table_header *h = seen->header;
    uint64_t rows = seen->rows;
    if (rows > 1 && lacks_names(h)) {
        out->others[2].count = seen->count - h->columns;
        snprintf(out->others[2].advice, sizeof out->others[2].advice,
                 "Line %" PRIu32 " may be a header of numbers, and the rest would fit: start it "
                 "with # or, if it is a row, change the buffer's shape",
                 h->first_row.line);
        if (seen->counting_cells == h->columns) {
            evidence_warn_of_counting(&out->warning, h->first_row.line);
        } else if (first_row_gives_size(seen)) {
            evidence_warn(
                &out->warning, h->first_row.line,
                "this line is read as a row, but it may be a count of the rows below it\n  If it "
                "is a count, start it with #. If it is a row, put the columns' names above it.");
        }
    }
    if (h->columns > 1 && h->names <= 1 && !seen->needs_columns) {
        out->others[0] = (other_reading){
            rows, "Each row may be one number with a decimal comma or thousands separators, which "
                  "would fit: save it with decimal points and no such separators"};
        if (h->names == 1 || seen->has_leading_zero) {
            evidence_warn(
                &out->warning, 0,
                "it is read as several columns, but each row could be one number with a decimal "
                "comma or thousands separators\n  If so, save it with decimal points and no such "
                "separators. If not, name every column.");
        }
    }
    if (rows > 1 && h->names > 0 && h->names + 1 == h->columns && seen->counting_rows == rows) {
        out->others[1] = (other_reading){seen->count - rows,
                                         "The first column may hold row numbers, and the rest "
                                         "would fit: save the table without it"};
        evidence_warn(
            &out->warning, 0,
            "the first column is read as values, but it counts the rows, and the header is one "
            "name short\n  Name it, or save the table without it (index=False in pandas, "
            "row.names=FALSE in R).");
    }
}

void evidence_describe(const table_evidence *seen, doubted_lines empty_rows, bool is_shape_given,
                       data_description *out) {
    const table_header *h = seen->header;
    uint64_t rows = seen->rows;
    *out = (data_description){
        .known = true,
        .is_table = true,
        .scalar = SCALAR_DOUBLE,
        .shape = h->columns > 1 ? (shape){2, {rows, h->columns}} : (shape){1, {rows}},
    };
    doubt_labels(seen, out);
    if (is_shape_given) {
        out->warning.text[0] = '\0';
    }
    warn_of_lines(&out->warning, h->text_rows, "a row and no title");
    warn_of_lines(&out->warning, empty_rows, "a row of missing values");
    uint64_t passed = h->text_rows.count + empty_rows.count;
    if (passed > 0) {
        out->others[3].count = seen->count + passed * h->columns;
        snprintf(out->others[3].advice, sizeof out->others[3].advice,
                 "Line %" PRIu32 " is passed over, and the table would fit if such lines were "
                 "rows: write plain numbers, with nan for a missing one",
                 h->text_rows.count > 0 ? h->text_rows.first_line : empty_rows.first_line);
    }
}

/* Whether the second row fails for having other columns than a first row of a few counts. */
static bool may_follow_count(const table_evidence *seen, const cell *c) {
    const table_header *h = seen->header;
    bool is_second_row = seen->rows == (c->start.line == seen->row_line ? 2 : 1);
    return is_second_row && seen->whole_cells == h->columns && h->columns <= 3
           && (h->names != h->columns || h->columns == 1)
           && (c->kind != CELL_TEXT || (h->columns == 1 && strpbrk(c->text, ",;") != NULL));
}

void evidence_append_cause(const table_evidence *seen, const cell *c, error *err) {
    const table_header *h = seen->header;
    /* The labels' column is empty in the header or, where blanks part the cells, absent. */
    bool may_have_labels = h->margin > 0
                               ? seen->count == h->columns
                               : seen->count == 2 * h->columns && seen->counting_cells == h->columns
                                     && seen->scanner->separator == ' ';
    if (may_have_labels && lacks_names(h)) {
        error_append(err,
                     "\n  Line %" PRIu32
                     " may be a header of numbers, above rows that begin with a "
                     "label. Save the table with neither (header=False, index=False in pandas).",
                     h->first_row.line);
    } else if (may_follow_count(seen, c)) {
        error_append(
            err, "\n  Line %" PRIu32 " may be a count of rows or columns. If so, start it with #.",
            h->first_row.line);
    }
}
