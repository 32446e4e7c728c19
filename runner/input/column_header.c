#include "input/column_header.h"

#include "input/table_words.h"

#include <stdlib.h>
#include <string.h>

#define SEPARATORS ";\t, "
#define NO_PLACE UINT64_MAX
enum { MOST_NAMES_SHOWN = 24 };

/* One line, as one separator parts it. All zeros where there is none. */
typedef struct {
    char separator;
    text_position start, end;
    bool is_comment; /* `start` is then behind the # */
    bool may_be_missing;
    uint64_t cells, width; /* the second ends with the last that is filled */
    uint64_t numbers, texts;
    uint64_t counting; /* numbers that say how many came before them */
    uint32_t chosen_numbers, chosen_values, chosen_filled; /* values are numbers, or look it */
    uint32_t names;                                        /* of those that are asked for */
} table_line;

typedef struct {
    cell_scanner *scanner;
    const data_options *options;
    column_header *out;
    uint32_t wanted_names;
    uint64_t *places; /* of the names, on the line that was last parted */
    uint32_t twice;   /* one that it had twice, or NO_INDEX */
    table_line names, nearest_names, doubtful, likeliest;
    error *err;
} finder;

/* Lines -------------------------------------------------------------------------------------- */

static void match_name(finder *f, const cell *c, table_line *line) {
    for (uint32_t i = 0; i < f->out->count; i++) {
        const char *name = f->options->columns[i].name;
        if (name != NULL && strcmp(name, c->text) == 0) {
            line->names += f->places[i] == NO_PLACE;
            f->twice = f->places[i] == NO_PLACE ? f->twice : i;
            f->places[i] = line->cells;
        }
    }
}

static void add_cell(finder *f, const cell *c, table_line *line, uint32_t *next) {
    bool is_number = c->kind == CELL_NUMBER;
    for (; *next < f->out->count && f->out->chosen[*next].place == line->cells; ++*next) {
        line->chosen_numbers += is_number;
        line->chosen_values += is_number || (c->kind == CELL_TEXT && cell_resembles_value(c->text));
        line->chosen_filled += c->kind != CELL_EMPTY;
    }
    match_name(f, c, line);
    line->counting +=
        is_number && !c->number.value.is_real && (uint64_t)c->number.value.integer == line->numbers;
    line->numbers += is_number;
    line->texts += c->kind == CELL_TEXT;
    line->cells++;
    line->width = c->kind != CELL_EMPTY ? line->cells : line->width;
}

static bool part_line(finder *f, text_position start, char separator, table_line *line) {
    cell_scanner *s = f->scanner;
    *line = (table_line){.separator = separator, .start = start};
    s->separator = separator;
    f->twice = NO_INDEX;
    memset(f->places, 0xFF, f->out->count * sizeof *f->places);
    if (!cells_seek(s, start, f->err)) {
        return false;
    }
    cell c = {0};
    for (uint32_t next = 0; !c.ends_row; add_cell(f, &c, line, &next)) {
        if (!cells_next(s, &c, f->err)) {
            return false;
        }
    }
    line->end = s->at;
    line->may_be_missing = cells_may_be_missing(s, &c, line->cells);
    line->is_comment = c.has_comment && line->cells == 1 && line->width == 0 && !c.quoted;
    if (line->is_comment) {
        line->start =
            (text_position){c.start.piece, c.start.index + 1, c.start.line, c.start.column + 1};
    }
    return true;
}

/* A separator that leaves only numbers is right; in "1,\t2" that is the comma, which is no decimal
 * mark. Otherwise the chosen cells decide, and then the others. */
static bool is_better(const table_line *line, const table_line *best) {
    bool is_clean = line->texts == 0, was_clean = best->texts == 0;
    if (best->cells == 0 || line->numbers + line->chosen_values == 0) {
        return best->cells == 0;
    }
    if (is_clean || was_clean) {
        return is_clean && (!was_clean || (line->separator == ',' && best->separator == '\t'));
    }
    return line->chosen_values != best->chosen_values
               ? line->chosen_values > best->chosen_values
               : line->numbers + best->texts > best->numbers + line->texts;
}

/* With the best of the separators that part it. */
static bool part_as_row(finder *f, text_position start, table_line *best) {
    if (f->names.cells > 1 && !f->names.is_comment) {
        return part_line(f, start, f->names.separator, best);
    }
    *best = (table_line){0};
    for (const char *separator = SEPARATORS; *separator != '\0'; separator++) {
        table_line line;
        if (!part_line(f, start, *separator, &line)) {
            return false;
        }
        *best = (line.cells > 1 || *separator == ' ') && is_better(&line, best) ? line : *best;
    }
    return true;
}

/* Names -------------------------------------------------------------------------------------- */

static int by_place(const void *a, const void *b) {
    return compare_u64s(&((const chosen_column *)a)->place, &((const chosen_column *)b)->place);
}

static void choose_places(finder *f) {
    for (uint32_t i = 0; i < f->out->count; i++) {
        const data_column *column = &f->options->columns[i];
        f->out->chosen[i] =
            (chosen_column){column->name != NULL ? f->places[i] : column->number, i};
    }
    qsort(f->out->chosen, f->out->count, sizeof *f->out->chosen, by_place);
}

/* np.savetxt writes its names in a comment. */
static bool look_for_names(finder *f, const table_line *row, bool *is_found) {
    *is_found = false;
    for (const char *separator = SEPARATORS; !*is_found && *separator != '\0'; separator++) {
        table_line line;
        if (!part_line(f, row->start, *separator, &line)) {
            return false;
        }
        line.is_comment = row->is_comment;
        *is_found = line.names == f->wanted_names;
        f->nearest_names = line.names > f->nearest_names.names ? line : f->nearest_names;
        if (*is_found) {
            f->names = line;
            choose_places(f);
        }
    }
    return true;
}

static bool refuse_names(finder *f) {
    cell_scanner *s = f->scanner;
    table_line line = f->nearest_names;
    if (line.cells == 0) {
        return fail_in_file(f->err, s->input->path,
                            "the table has no line of names. Give it one, or give the columns' "
                            "numbers, counted from 0");
    }
    if (!part_line(f, line.start, line.separator, &line) || !cells_seek(s, line.start, f->err)) {
        return false;
    }
    uint32_t missing = 0;
    while (f->options->columns[missing].name == NULL || f->places[missing] != NO_PLACE) {
        missing++;
    }
    error_set_at(f->err, cells_place(s, line.start), "no column is named \"%s\"; this line has",
                 f->options->columns[missing].name);
    for (uint64_t i = 0; i < min_u64(line.width, MOST_NAMES_SHOWN); i++) {
        cell c;
        if (!cells_next(s, &c, f->err)) {
            return false;
        }
        error_append(f->err, "%s \"%.60s\"", i > 0 ? "," : "", c.text);
    }
    error_append(f->err, "%s", line.width > MOST_NAMES_SHOWN ? ", …" : "");
    return false;
}

static bool check_names_distinct(finder *f) {
    table_line line;
    return part_line(f, f->names.start, f->names.separator, &line)
           && (f->twice == NO_INDEX
               || fail_at(f->err, cells_place(f->scanner, line.start),
                          "two columns are named \"%s\". Rename one, or give its number",
                          f->options->columns[f->twice].name));
}

/* The first row ------------------------------------------------------------------------------ */

/* A title may have numbers just where the chosen columns are, but what follows it is unlike it. */
static bool is_first_row(finder *f, const table_line *line, bool *is_it) {
    *is_it = line->chosen_numbers == f->out->count;
    table_line next = {.end = line->end};
    if (!*is_it || line->texts == 0) {
        return true;
    }
    if (!cells_seek(f->scanner, line->end, f->err)) {
        return false;
    }
    while (next.width == 0 && !cells_ended(f->scanner)) {
        if (!part_line(f, next.end, line->separator, &next)) {
            return false;
        }
    }
    *is_it = next.width == 0 || next.chosen_numbers == f->out->count;
    return true;
}

/* A line of names shows that whatever stands above it is no part of the table. */
static bool pass_over(finder *f, const table_line *line) {
    bool has_names = false;
    bool is_wordy = line->numbers == 0 && line->texts > 0 && line->chosen_values == 0;
    if (f->wanted_names > 0 && !look_for_names(f, line, &has_names)) {
        return false;
    }
    if (is_wordy && f->nearest_names.names == 0 && f->likeliest.cells == 0) {
        f->nearest_names = *line;
    }
    bool spans_chosen = line->cells > f->out->chosen[f->out->count - 1].place;
    bool may_be_row = line->chosen_values > 0 || (spans_chosen && line->chosen_filled == 0)
                      || (line->numbers > 0 && (f->names.cells > 0 || line->texts == 0));
    has_names |= f->wanted_names == 0 && is_wordy && line->chosen_filled == f->out->count
                 && (f->doubtful.separator != line->separator || f->doubtful.width < line->width);
    if (has_names) {
        f->doubtful = (table_line){0};
        f->out->table.empty_rows = (doubted_lines){0};
    } else if (line->width == 0 && line->may_be_missing) {
        doubt_line(&f->out->table.empty_rows, line->start.line);
    } else if (line->width > 0 && may_be_row && f->doubtful.cells == 0) {
        f->doubtful = *line;
    }
    if (line->numbers > f->likeliest.numbers && line->numbers >= line->texts) {
        f->likeliest = *line;
    }
    return true;
}

static bool find_first_row(finder *f, table_line *first, table_line *above) {
    cell_scanner *s = f->scanner;
    bool is_found = false;
    for (uint32_t lines = 0; !cells_ended(s) && lines <= LIMIT_TABLE_HEADER_LINES;) {
        if (!part_as_row(f, s->at, first) || !is_first_row(f, first, &is_found)) {
            return false;
        }
        if (is_found) {
            break;
        }
        *above = first->width > 0 ? *first : *above;
        lines += first->width > 0;
        if (!pass_over(f, first) || !cells_seek(s, first->end, f->err)) {
            return false;
        }
    }
    if (f->wanted_names > 0 && f->names.cells == 0) {
        return refuse_names(f);
    }
    *first = f->doubtful.cells > 0 ? f->doubtful : is_found ? *first : f->likeliest;
    return first->cells > 0
           || fail_in_file(f->err, s->input->path, "no row has numbers in the chosen columns");
}

bool column_header_find(cell_scanner *s, const data_options *options, arena *a, column_header *out,
                        error *err) {
    uint32_t count = options->column_count;
    *out = (column_header){.chosen = ARENA_ARRAY(a, chosen_column, count), .count = count};
    finder f = {s, options, out, .places = ARENA_ARRAY(a, uint64_t, count), .err = err};
    for (uint32_t i = 0; i < count; i++) {
        f.wanted_names += options->columns[i].name != NULL;
        f.places[i] = NO_PLACE;
    }
    choose_places(&f);
    table_line first, above = {0};
    if (!find_first_row(&f, &first, &above) || (f.names.cells > 0 && !check_names_distinct(&f))
        || (above.cells > 0 && !part_line(&f, above.start, first.separator, &above))) {
        return false;
    }
    const table_line *names = f.names.cells > 0 ? &f.names : &above;
    s->separator = first.separator;
    s->has_one_column = first.cells == 1;
    out->table.first_row = first.start;
    out->table.columns = first.cells;
    out->table.names = names->width;
    out->table.names_start = names->start;
    out->name_cells = f.names.cells;
    out->may_count_columns = names->cells == 0 && first.texts == 0 && first.numbers > 1
                             && first.counting == first.numbers;
    return true;
}
