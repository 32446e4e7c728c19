#include "yaml/document_text.h"

#include "base/encoding.h"
#include "base/limits.h"
#include "base/lookalike.h"
#include "base/utf8.h"

#include <string.h>

/* YAML forbids a tab at a line's start even where the line says nothing. */
static const char *skip_idle_tabs(const char *line) {
    size_t blanks = strspn(line, " \t");
    bool is_blank = line[blanks] == '\n' || line[blanks] == '\0';
    bool is_comment = line[blanks] == '#' && line[0] == '\t';
    return (is_blank || is_comment) && memchr(line, '\t', blanks) != NULL ? line + blanks : line;
}

/* The parser ends a line at these too. */
static bool is_line_separator(const char *at) {
    return (unsigned char)*at >= 0x80
           && (strncmp(at, "\xC2\x85", 2) == 0 || strncmp(at, "\u2028", 3) == 0
               || strncmp(at, "\u2029", 3) == 0);
}

/* Writes one character as the parser should see it, and returns its length. An invisible one is
 * dropped, unless it may join the letters of another script. */
static size_t step(text_cursor *c, char *to) {
    if (*c->at == '\n' || is_line_separator(c->at)) {
        const char *next = *c->at == '\n' ? skip_idle_tabs(c->at + 1) : utf8_skip(c->at, 1);
        *c = (text_cursor){next, c->line + 1, 0, true};
        *to = '\n';
        return 1;
    }
    size_t length = lookalike_copy_plainly(&c->at, to, !c->follows_ascii);
    c->column += length > 0;
    c->follows_ascii = length <= 1;
    return length;
}

static bool find_lines(document_text *text, arena *a, error *err) {
    text->lines = ARENA_ARRAY(a, const char *, text->line_count);
    const char *at = text->bytes;
    for (uint32_t line = 0; line < text->line_count; line++, at = strchrnul(at, '\n') + 1) {
        text->lines[line] = at;
        /* Of no use here, and the parser's time grows with the square of their number. */
        if (strncmp(at, "%TAG", strlen("%TAG")) == 0) {
            return fail_at(err, document_text_place(text, line, 0), "%%TAG is not supported");
        }
    }
    return true;
}

bool document_text_prepare(const char *path, const void *bytes, size_t length, arena *a,
                           arena *passing, document_text *out, error *err) {
    if (length > LIMIT_JOB_FILE_BYTES) {
        return fail_at(err, (source_place){.file = path},
                       "the file is larger than the limit of %d MiB; put data in a file of its own",
                       (int)(LIMIT_JOB_FILE_BYTES / MIB));
    }
    const char *decoded = NULL;
    if (!encoding_decode(path, bytes, length, passing, &decoded, &length, err)) {
        return false;
    }
    char *plain = arena_alloc(a, length + 1, 1);
    text_cursor c = {.at = skip_idle_tabs(decoded), .follows_ascii = true};
    *out = (document_text){.path = path, .bytes = plain};
    out->written = lookalike_has_blank(decoded) ? c : out->written;
    while (*c.at != '\0') {
        out->length += step(&c, plain + out->length);
    }
    out->line_count = (uint32_t)c.line + 1;
    return find_lines(out, passing, err);
}

source_place document_text_place(const document_text *text, size_t line, size_t column) {
    if (line >= text->line_count) { /* the end of a file with no last newline */
        return document_text_place_of_byte(text, text->length);
    }
    return (source_place){text->path, text->lines[line], (uint32_t)line + 1, (uint32_t)column + 1};
}

source_place document_text_place_of_byte(const document_text *text, size_t offset) {
    const char *at = text->bytes + min_u64(offset, text->length);
    uint32_t line = text->line_count - 1;
    while (text->lines[line] > at) {
        line--;
    }
    size_t before = utf8_count(text->lines[line], (size_t)(at - text->lines[line]));
    return (source_place){text->path, text->lines[line], line + 1, (uint32_t)before + 1};
}

const char *document_text_as_written(document_text *text, const char *value, size_t line,
                                     size_t end_column, size_t *length) {
    text_cursor *c = &text->written;
    size_t value_bytes = strlen(value);
    size_t count = utf8_count(value, value_bytes);
    if (c->at == NULL || count > end_column) {
        return NULL;
    }
    char seen[4];
    while (*c->at != '\0' && (c->line < line || c->column < end_column - count)) {
        step(c, seen);
    }
    const char *start = c->at;
    for (size_t taken = 0; *value != '\0'; value += taken) {
        if (*c->at == '\0' || c->line != line) {
            return NULL;
        }
        taken = step(c, seen);
        if (strncmp(value, seen, taken) != 0) {
            return NULL;
        }
    }
    *length = (size_t)(c->at - start);
    return *length != value_bytes ? start : NULL;
}
