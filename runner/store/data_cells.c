#include "store/data_cells.h"

#include "base/lookalike.h"
#include "store/data_words.h"

#include <string.h>

enum {
    END_OF_TEXT = 0,
    DOS_END_MARK = 0x1A,
    LOOKAHEAD_BYTES = 2 * ENCODING_MAX_CHARACTER_BYTES,
    QUOTED_LINES_AT_MOST = 16,
};

source_place cells_place(const cell_scanner *s, text_position at) {
    return (source_place){.file = s->input->path, .line = at.line, .column = at.column};
}

bool cells_ended(const cell_scanner *s) {
    return s->character == END_OF_TEXT;
}

/* Characters --------------------------------------------------------------------------------- */

static bool slide_window(cell_scanner *s) {
    uint64_t left_bytes = s->input->size_bytes - s->at.offset;
    if (s->at.offset >= s->window_start
        && s->at.offset + min_u64(LOOKAHEAD_BYTES, left_bytes)
               <= s->window_start + s->window_bytes) {
        return true;
    }
    s->window_start = s->at.offset;
    s->window_bytes = min_u64(sizeof s->window, left_bytes);
    return data_file_stream(s->input, s->window_start, s->window, s->window_bytes, s->err);
}

static bool decode(cell_scanner *s) {
    if (!slide_window(s)) {
        s->window_bytes = 0;
        return false;
    }
    const uint8_t *at = s->window + (s->at.offset - s->window_start);
    size_t left_bytes = (size_t)(s->window + s->window_bytes - at);
    size_t length = encoding_next(s->encoding, at, left_bytes, &s->character);
    if (s->character == '\r') {
        uint32_t next = 0;
        size_t more = length < left_bytes
                          ? encoding_next(s->encoding, at + length, left_bytes - length, &next)
                          : 0;
        length += next == '\n' ? more : 0;
        s->character = '\n';
    }
    s->character_bytes = (uint32_t)length;
    return (s->character != 0 && s->character != ENCODING_BROKEN)
           || fail_at(s->err, cells_place(s, s->at),
                      "this is not text. If the file holds the buffer's raw bytes, end its name "
                      "with .bin");
}

static void load_any_character(cell_scanner *s) {
    if (s->at.offset < s->input->size_bytes && !s->failed) {
        s->failed = !decode(s);
    }
    if (s->at.offset >= s->input->size_bytes || s->failed) {
        s->character = END_OF_TEXT;
        s->character_bytes = 0;
        return;
    }
    lookalike imitation = lookalike_of(s->character);
    if (imitation.name != NULL || s->character == DOS_END_MARK) {
        s->character = imitation.plain != '\0' ? (uint32_t)imitation.plain : ' ';
    }
}

static inline void load_character(cell_scanner *s) {
    uint64_t index = s->at.offset - s->window_start;
    if (index < s->window_bytes && s->encoding.unit_bytes == 1 && s->window[index] >= ' '
        && s->window[index] < 0x80) {
        s->character = s->window[index];
        s->character_bytes = 1;
    } else {
        load_any_character(s);
    }
}

static inline void advance(cell_scanner *s) {
    s->at.offset += s->character_bytes;
    s->at.line += s->character == '\n';
    s->at.column = s->character == '\n' ? 1 : s->at.column + 1;
    load_character(s);
}

static void go_to(cell_scanner *s, text_position to) {
    s->at = to;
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
    return s->separator == ' ' ? at_blank(s) : s->character == (uint32_t)s->separator;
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
        ahead[i] = (char)min_u64(s->character, 0x7F);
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
    if (t->length + ENCODING_MAX_CHARACTER_BYTES >= CELL_TEXT_BYTES) {
        t->cut |= !blank;
    } else if (blank) {
        t->bytes[t->length] = ' ';
        t->length += t->length > 0;
    } else if (s->character < 0x80) {
        t->bytes[t->length++] = (char)s->character;
        t->trimmed_length = t->length;
    } else {
        t->length += encoding_put(s->character, t->bytes + t->length);
        t->trimmed_length = t->length;
    }
    advance(s);
}

/* A quoted name may go over a few lines, but a quote that was left open must not swallow rows. */
static bool take_quoted(cell_scanner *s, cell_text *t) {
    uint32_t first_line = s->at.line;
    bool line_is_blank = false;
    for (advance(s); !cells_ended(s) && s->at.line - first_line < QUOTED_LINES_AT_MOST;) {
        if (line_is_blank && s->character < 0x80
            && strchr("0123456789+-.\"", (int)s->character) != NULL) {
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

static void take_plain(cell_scanner *s, cell_text *t, bool after_blank) {
    while (!at_line_end(s) && !at_separator(s) && !(after_blank && at_comment(s))) {
        after_blank = at_blank(s);
        take_character(s, t);
    }
}

/* Goes to the start of the next cell, and says whether that is on another row. */
static bool leave_cell(cell_scanner *s) {
    skip_blanks(s);
    if (at_comment(s)) {
        while (!at_line_end(s)) {
            advance(s);
        }
    }
    bool ends_row = at_line_end(s);
    if (ends_row || s->separator != ' ') {
        advance(s);
    }
    return ends_row;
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
    take_plain(s, &t, true);
    out->text[t.trimmed_length] = '\0';
    out->ends_row = leave_cell(s);
    if (t.trimmed_length == 0) {
        out->kind = CELL_EMPTY;
    } else {
        out->kind = !t.cut && cell_number_parse(out->text, &out->number) ? CELL_NUMBER : CELL_TEXT;
    }
    return !s->failed;
}

bool cells_seek(cell_scanner *s, text_position to, error *err) {
    s->err = err;
    s->failed = false;
    go_to(s, to);
    return !s->failed;
}

bool cells_start(cell_scanner *s, const data_file *input, error *err) {
    uint8_t first[ENCODING_MAX_CHARACTER_BYTES];
    uint64_t first_bytes = min_u64(sizeof first, input->size_bytes);
    if (!data_file_read(input, 0, first, first_bytes, err)) {
        return false;
    }
    s->input = input;
    s->encoding = encoding_detect(first, first_bytes);
    s->separator = ' ';
    s->has_one_column = false;
    s->window_bytes = 0;
    return cells_seek(s, (text_position){s->encoding.mark_bytes, 1, 1}, err);
}
