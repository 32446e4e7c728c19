#include "input/table_cells.h"

#include "base/lookalike.h"
#include "input/convert.h"
#include "input/table_words.h"

#include <string.h>

enum {
    END_OF_TEXT = 0,
    DOS_END_MARK = 0x1A,
    CHARACTER_BYTES_AT_MOST = 4,
    QUOTED_LINES_AT_MOST = 16
};

source_place cells_place(const cell_scanner *s, text_position at) {
    return (source_place){.file = s->input->path, .line = at.line, .column = at.column};
}

bool cells_ended(const cell_scanner *s) {
    return s->character == END_OF_TEXT;
}

/* Characters --------------------------------------------------------------------------------- */

static void load_piece(cell_scanner *s) {
    uint64_t left_bytes = s->input->size_bytes - s->at.piece;
    size_t size_bytes = min_u64(sizeof s->piece, left_bytes);
    s->failed = s->failed || !data_file_stream(s->input, s->at.piece, s->piece, size_bytes, s->err);
    size_t unused_bytes = s->failed ? 0 : size_bytes;
    s->text_bytes = (uint32_t)decoder_run(&s->decoder, s->piece, &unused_bytes,
                                          size_bytes == left_bytes, s->text);
    s->text[s->text_bytes] = '\0';
    s->piece_start = s->failed ? UINT64_MAX : s->at.piece;
    s->piece_end = s->at.piece + size_bytes - unused_bytes;
}

static void load_character(cell_scanner *s) {
    if (s->at.index == s->text_bytes && s->piece_end < s->input->size_bytes && !s->failed) {
        s->at.piece = s->piece_end;
        s->at.index = 0;
        load_piece(s);
    }
    const char *at = s->text + s->at.index;
    if (!s->failed && *at == '\0' && s->at.index < s->text_bytes) {
        s->failed = !fail_at(s->err, cells_place(s, s->at),
                             "this is not text. If the file holds the buffer's raw bytes, end its "
                             "name with .bin");
    }
    size_t length = 0;
    lookalike imitation = lookalike_at(s->failed ? "" : at, &length);
    s->character = (char)(s->failed ? END_OF_TEXT : length > 1 ? BEYOND_ASCII : *at);
    s->character_bytes = cells_ended(s) ? 0 : (uint32_t)length;
    if (imitation.name != NULL || s->character == DOS_END_MARK) {
        s->character = (char)(imitation.plain != '\0' ? imitation.plain : ' ');
    } else if (s->character == '\r') {
        s->character = '\n';
    }
}

static void advance_slowly(cell_scanner *s) {
    bool was_return = s->text[s->at.index] == '\r';
    s->at.index += s->character_bytes;
    s->at.line += s->character == '\n';
    s->at.column = s->character == '\n' ? 1 : s->at.column + 1;
    load_character(s);
    if (was_return && s->text[s->at.index] == '\n') {
        s->at.index++;
        load_character(s);
    }
}

/* Within a line of ASCII, which is most of a table, a character is its byte. */
static inline void advance(cell_scanner *s) {
    const unsigned char *at = (const unsigned char *)s->text + s->at.index;
    if (s->character >= ' ' && at[1] >= ' ' && at[1] < 0x80 && s->character_bytes == 1) {
        s->character = (char)at[1];
        s->at.index++;
        s->at.column++;
    } else {
        advance_slowly(s);
    }
}

static void go_to(cell_scanner *s, text_position to) {
    s->at = to;
    if (to.piece != s->piece_start) {
        load_piece(s);
    }
    load_character(s);
}

static bool at_blank(const cell_scanner *s) {
    return s->character == ' ' || s->character == '\f'
           || (s->character == '\t' && s->separator != '\t');
}

static bool at_line_end(const cell_scanner *s) {
    return s->character == '\n' || s->character == END_OF_TEXT;
}

static bool at_separator(const cell_scanner *s) {
    return s->separator == ' ' ? at_blank(s) : s->character == s->separator;
}

static void skip_blanks(cell_scanner *s) {
    while (at_blank(s)) {
        advance(s);
    }
}

/* A spreadsheet's errors begin with # too, and a row that starts with one must not vanish. */
static bool at_comment(cell_scanner *s) {
    if (s->character != '#') {
        return false;
    }
    text_position start = s->at;
    char ahead[CELL_ERROR_BYTES] = {0};
    for (size_t i = 0; i + 1 < sizeof ahead && !at_line_end(s); i++, advance(s)) {
        ahead[i] = s->character;
    }
    go_to(s, start);
    return !cell_is_spreadsheet_error(ahead, s->has_one_column);
}

/* Cells -------------------------------------------------------------------------------------- */

typedef struct {
    char *bytes;
    size_t length;
    size_t trimmed_length; /* up to the last character that is not blank */
    bool cut;
} cell_text;

static inline void take_character(cell_scanner *s, cell_text *t) {
    bool blank = at_blank(s) || s->character == '\n';
    if (t->length + CHARACTER_BYTES_AT_MOST >= CELL_TEXT_BYTES) {
        t->cut |= !blank;
    } else if (blank) {
        t->bytes[t->length] = ' ';
        t->length += t->length > 0;
    } else if (s->character != BEYOND_ASCII) {
        t->bytes[t->length++] = s->character;
        t->trimmed_length = t->length;
    } else {
        memcpy(t->bytes + t->length, s->text + s->at.index, s->character_bytes);
        t->trimmed_length = t->length += s->character_bytes;
    }
    advance(s);
}

/* A quoted name may go over a few lines, but a quote that was left open must not swallow rows. */
static bool take_quoted(cell_scanner *s, cell_text *t) {
    uint32_t first_line = s->at.line;
    bool line_is_blank = false;
    for (advance(s); !cells_ended(s) && s->at.line - first_line < QUOTED_LINES_AT_MOST;) {
        if (line_is_blank && strchr("0123456789+-.\"", s->character) != NULL) {
            return false;
        }
        line_is_blank = s->character == '\n' || (line_is_blank && at_blank(s));
        if (s->character == '"') {
            advance(s);
            if (s->character != '"') {
                return true;
            }
        }
        take_character(s, t);
    }
    return false;
}

static void take_plain(cell_scanner *s, cell_text *t) {
    bool after_blank = true;
    while (!at_line_end(s) && !at_separator(s) && !(after_blank && at_comment(s))) {
        after_blank = at_blank(s);
        take_character(s, t);
    }
}

/* Goes to the start of the next cell. */
static void leave_cell(cell_scanner *s, cell *c) {
    skip_blanks(s);
    c->has_comment = at_comment(s);
    c->has_hashes = false;
    for (uint64_t length = 1, hashes = 0; c->has_comment && !at_line_end(s); length++, advance(s)) {
        hashes += s->character == '#';
        c->has_hashes = hashes == length && hashes >= 3;
    }
    c->ends_row = at_line_end(s);
    if (c->ends_row || s->separator != ' ') {
        advance(s);
    }
}

bool cells_next(cell_scanner *s, cell *out, error *err) {
    s->err = err;
    skip_blanks(s);
    out->start = s->at;
    cell_text t = {.bytes = out->text};
    out->quoted = s->character == '"';
    if (out->quoted && !take_quoted(s, &t)) {
        go_to(s, out->start);
        t = (cell_text){.bytes = out->text};
        out->quoted = false;
    }
    take_plain(s, &t);
    out->text[t.trimmed_length] = '\0';
    leave_cell(s, out);
    if (t.trimmed_length == 0) {
        out->kind = CELL_EMPTY;
    } else {
        out->kind = !t.cut && cell_number_parse(out->text, &out->number) ? CELL_NUMBER : CELL_TEXT;
    }
    return !s->failed;
}

bool cells_store(const cell_scanner *s, const cell *c, uint64_t column, scalar_type to, void *out,
                 error *err) {
    bool is_lost = c->number.overflows || (c->number.is_huge && !scalar_is_real(to));
    if (!is_lost && scalar_store(to, c->number.value, out)) {
        return true;
    }
    error_set_at(err, cells_place(s, c->start), "the value in column %" PRIu64, column);
    if (c->number.overflows) {
        error_append(err, " is %.60s, which is too large for any type", c->text);
    } else {
        convert_append_misfit(c->number.value, to, err);
    }
    return false;
}

bool cells_may_be_missing(const cell_scanner *s, const cell *last, uint64_t cells) {
    bool is_blank_line = !last->has_comment && s->at.line > last->start.line;
    return cells > 1 || last->quoted || (s->has_one_column && (is_blank_line || last->has_hashes));
}

bool cells_seek(cell_scanner *s, text_position to, error *err) {
    s->err = err;
    s->failed = false;
    go_to(s, to);
    return !s->failed;
}

bool cells_start(cell_scanner *s, const data_file *input, error *err) {
    uint64_t first_bytes = min_u64(CHARACTER_BYTES_AT_MOST, input->size_bytes);
    s->input = input;
    s->separator = ' ';
    s->piece_start = UINT64_MAX;
    if (!data_file_read(input, 0, s->piece, first_bytes, err)
        || !decoder_open(&s->decoder, input->path, s->piece, first_bytes, err)
        || !cells_seek(s, (text_position){.line = 1, .column = 1}, err)) {
        return false;
    }
    return strncmp(s->text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) != 0
           || cells_seek(s, (text_position){0, strlen(BYTE_ORDER_MARK), 1, 1}, err);
}
