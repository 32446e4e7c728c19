#include "input/table_header.h"

#include "input/table_words.h"

typedef struct {
    char separator;
    text_position start, end;
    uint64_t cells;  /* empty ones too */
    uint64_t margin; /* empty cells before the first that is filled */
    uint64_t width;  /* from the first filled cell to the last */
    uint64_t numbers, texts;
    uint64_t near_numbers; /* of the texts */
    uint64_t run_together; /* likewise */
    bool may_be_missing;   /* if all its cells are empty */
    bool has_hashes;
    cell first_text;
    uint64_t first_text_column;
} row_summary;

bool table_fail_on_text(const cell_scanner *s, const cell *c, uint64_t column, error *err) {
    return fail_at(err, cells_place(s, c->start),
                   "column %" PRIu64 " holds \"%.60s\", which is not a number. %s", column, c->text,
                   cell_remedy(c->text));
}

static void add_cell(row_summary *row, const cell *c) {
    row->cells++;
    if (c->kind == CELL_EMPTY) {
        row->margin += row->width == 0;
        return;
    }
    row->width = row->cells - row->margin;
    if (c->kind == CELL_NUMBER) {
        row->numbers++;
        return;
    }
    row->near_numbers += cell_resembles_value(c->text);
    row->run_together += cell_runs_together(c->text);
    if (row->texts++ == 0) {
        row->first_text = *c;
        row->first_text_column = row->cells;
    }
}

static bool summarise(cell_scanner *s, text_position start, char separator, row_summary *row,
                      error *err) {
    *row = (row_summary){.separator = separator, .start = start};
    s->separator = separator;
    if (!cells_seek(s, start, err)) {
        return false;
    }
    cell c = {0};
    for (; !c.ends_row; add_cell(row, &c)) {
        if (!cells_next(s, &c, err)) {
            return false;
        }
    }
    row->end = s->at;
    row->may_be_missing = cells_may_be_missing(s, &c, row->cells);
    row->has_hashes = c.has_hashes;
    return true;
}

static bool is_data(const row_summary *row) {
    return row->numbers > 0 && row->texts == 0;
}

/* Reads a row with the first separator that leaves no text in it; failing that, with the first
 * that parts it, since "1;2,5;x" has numbers under a comma too. */
static bool summarise_best(cell_scanner *s, text_position start, row_summary *best, error *err) {
    *best = (row_summary){0};
    for (const char *separator = ";\t, "; *separator != '\0'; separator++) {
        row_summary row;
        if (!summarise(s, start, *separator, &row, err)) {
            return false;
        }
        bool parts_row = row.cells > 1 || *separator == ' ';
        /* In "1,\t2" and "1, 2" the comma parts the cells, and is no decimal mark. */
        bool is_better = best->cells == 0 || (row.texts == 0 && best->texts > 0)
                         || (row.texts == 0 && *separator == ',' && best->separator == '\t');
        if (parts_row && is_better) {
            *best = row;
        }
        bool is_settled = best->texts == 0 ? best->separator != '\t'
                                           : cell_has_spaced_thousands(best->first_text.text);
        if (best->cells > 0 && is_settled) {
            break;
        }
    }
    return true;
}

static bool fail_without_numbers(const cell_scanner *s, const row_summary *likeliest, error *err) {
    if (likeliest->texts > 0) {
        return table_fail_on_text(s, &likeliest->first_text, likeliest->first_text_column, err);
    }
    if (cells_ended(s)) {
        return fail_in_file(err, s->input->path, "the table holds no numbers");
    }
    return fail_in_file(err, s->input->path,
                        "no row of numbers follows the first %d lines of text, which is the limit "
                        "for titles and headers. Remove them, or start each with #",
                        LIMIT_TABLE_HEADER_LINES);
}

static bool find_first_row(cell_scanner *s, row_summary *row, error *err) {
    row_summary likeliest = {0}; /* to be a row with a mistake */
    uint32_t text_lines = 0;
    while (!cells_ended(s) && text_lines <= LIMIT_TABLE_HEADER_LINES) {
        if (!summarise_best(s, s->at, row, err) || !cells_seek(s, row->end, err)) {
            return false;
        }
        if (is_data(row)) {
            return true;
        }
        text_lines += row->texts > 0;
        if (row->numbers + row->near_numbers > likeliest.numbers + likeliest.near_numbers) {
            likeliest = *row;
        }
    }
    return fail_without_numbers(s, &likeliest, err);
}

static bool may_be_data(const row_summary *row, uint64_t columns) {
    return 2 * row->numbers > row->width || row->run_together == row->texts
           || (row->width == columns && (row->numbers > 0 || row->near_numbers == row->texts));
}

static bool is_line_of_names(const row_summary *row, uint64_t columns) {
    return row->numbers == 0 && row->width >= columns && row->near_numbers < row->texts;
}

/* Above the names, a title with a number in it is common. Below them it is not. */
static void doubt_text(const row_summary *row, bool is_below_names, table_header *out) {
    bool has_values = row->numbers > 0 || 2 * row->near_numbers > row->texts;
    if (row->near_numbers == row->texts || (is_below_names && has_values)) {
        doubt_line(&out->text_rows, row->start.line);
    } else if (is_line_of_names(row, out->columns)) {
        out->empty_rows = (doubted_lines){0};
    }
}

/* A line of names shows that whatever stands above it is no part of the table. */
static bool check_lines_above(cell_scanner *s, text_position top, const row_summary *first,
                              row_summary *names, table_header *out, error *err) {
    row_summary doubtful = {0};
    bool is_below_names = false;
    row_summary row = {.end = top};
    while (row.end.line < first->start.line) {
        if (!summarise(s, row.end, first->separator, &row, err)) {
            return false;
        }
        if (row.texts == 0) {
            if (row.may_be_missing && (is_below_names || !row.has_hashes)) {
                doubt_line(&out->empty_rows, row.start.line);
            }
            continue;
        }
        doubt_text(&row, is_below_names, out);
        is_below_names = is_below_names || is_line_of_names(&row, first->width);
        bool is_below_text = names->texts > 0;
        *names = row;
        if (may_be_data(&row, first->width)
            || (first->width == 1 && is_below_text && row.numbers > 0)) {
            doubtful = doubtful.texts > 0 ? doubtful : row;
        } else if (row.numbers == 0 && row.width >= first->width) {
            doubtful.texts = 0;
        }
    }
    if (doubtful.texts > 0) {
        table_fail_on_text(s, &doubtful.first_text, doubtful.first_text_column, err);
        error_append(err, ". This line looks too much like a row of numbers to be taken for a "
                          "header; a line that starts with # is always passed over");
        return false;
    }
    return true;
}

static bool check_names(const cell_scanner *s, const row_summary *names, const row_summary *first,
                        error *err) {
    if (names->width > 0 && names->margin == first->margin + 1
        && names->width + 1 == first->width) {
        return fail_at(err, cells_place(s, names->start),
                       "the first column has no name, so it may hold row numbers rather than "
                       "data. Name it, or save the table without it (index=False in pandas, "
                       "row.names=FALSE in R)");
    }
    if (names->width > first->width && names->margin + names->width <= first->cells) {
        uint64_t before =
            names->margin < first->margin ? names->margin : first->margin + first->width;
        return fail_at(err, cells_place(s, first->start),
                       "column %" PRIu64 " has a name, but is empty. Write a missing value as nan, "
                       "or remove the column",
                       before + 1);
    }
    return true;
}

bool table_header_find(cell_scanner *s, table_header *out, error *err) {
    text_position top = s->at;
    row_summary first;
    row_summary names = {0};
    if (!find_first_row(s, &first, err)) {
        return false;
    }
    s->has_one_column = first.cells == 1;
    *out = (table_header){.first_row = first.start, .margin = first.margin, .columns = first.width};
    if (!check_lines_above(s, top, &first, &names, out, err)
        || !check_names(s, &names, &first, err)) {
        return false;
    }
    s->separator = first.separator;
    out->names = names.width;
    out->names_start = names.start;
    return true;
}
