#include "job/document_text.h"

#include "base/encoding.h"
#include "base/limits.h"
#include "base/lookalike.h"

#include <ctype.h>
#include <string.h>

enum { NEXT_LINE = 0x85, LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029 };

/* Writes the character at `from` as the parser should see it, and gives the bytes that it took.
 * An invisible character is dropped, unless it may join the letters of another script. */
static size_t copy_plainly(const char *from, size_t left, bool follows_ascii, char **to) {
    uint32_t character = 0;
    size_t length = encoding_next(ENCODING_UTF8, from, left, &character);
    lookalike imitation = lookalike_of(character);
    if (character == NEXT_LINE || character == LINE_SEPARATOR || character == PARAGRAPH_SEPARATOR) {
        *(*to)++ = '\n';
    } else if (imitation.name != NULL && imitation.plain == ' ') {
        *(*to)++ = ' ';
    } else if (imitation.name == NULL || imitation.plain != '\0' || !follows_ascii) {
        *to = mempcpy(*to, from, length);
    }
    return length;
}

/* YAML forbids a tab at a line's start even where the line says nothing. */
static size_t idle_tabs(const char *line) {
    size_t blanks = strspn(line, " \t");
    bool is_blank = line[blanks] == '\n' || line[blanks] == '\0';
    bool is_comment = line[blanks] == '#' && line[0] == '\t';
    return (is_blank || is_comment) && memchr(line, '\t', blanks) != NULL ? blanks : 0;
}

static void make_plain(const char *decoded, size_t length, arena *a, document_text *text) {
    char *start = arena_alloc(a, length + 1, 1);
    char *to = start;
    for (size_t at = idle_tabs(decoded); at < length;) {
        if ((unsigned char)decoded[at] >= 0x80) {
            bool follows_ascii = to == start || (unsigned char)to[-1] < 0x80;
            at += copy_plainly(decoded + at, length - at, follows_ascii, &to);
        } else if ((*to++ = decoded[at++]) == '\n') {
            at += idle_tabs(decoded + at);
        }
    }
    text->bytes = start;
    text->length = (size_t)(to - start);
}

static void find_lines(document_text *text, arena *a) {
    text->line_count = 1;
    for (size_t at = 0; at < text->length; at++) {
        text->line_count += text->bytes[at] == '\n';
    }
    uint32_t *starts = ARENA_ARRAY(a, uint32_t, text->line_count);
    for (uint32_t at = 0, line = 1; at < text->length; at++) {
        if (text->bytes[at] == '\n') {
            starts[line++] = at + 1;
        }
    }
    text->line_starts = starts;
}

/* They are of no use here, and the parser's time grows with the square of their number. */
static bool refuse_tag_directives(const document_text *text, error *err) {
    for (uint32_t line = 0; line < text->line_count; line++) {
        if (strncmp(text->bytes + text->line_starts[line], "%TAG", strlen("%TAG")) == 0) {
            return fail_at(err, document_text_place(text, line, 0), "%%TAG is not supported");
        }
    }
    return true;
}

bool document_text_prepare(const char *path, const void *bytes, size_t length, arena *a,
                           arena *passing, document_text *out, error *err) {
    *out = (document_text){.path = path};
    if (length > LIMIT_JOB_FILE_BYTES) {
        return fail_at(err, (source_place){.file = path},
                       "the file is larger than the limit of %d MiB; put data in a file of its own",
                       (int)(LIMIT_JOB_FILE_BYTES / MIB));
    }
    const char *decoded = NULL;
    size_t decoded_length = 0;
    if (!encoding_decode(path, bytes, length, passing, &decoded, &decoded_length, err)) {
        return false;
    }
    make_plain(decoded, decoded_length, a, out);
    find_lines(out, passing);
    return refuse_tag_directives(out, err);
}

source_place document_text_place(const document_text *text, size_t line, size_t column) {
    if (line >= text->line_count) { /* the end of a file with no last newline */
        return document_text_place_of_byte(text, text->length);
    }
    return (source_place){text->path, text->bytes + text->line_starts[line], (uint32_t)line + 1,
                          (uint32_t)column + 1};
}

source_place document_text_place_of_byte(const document_text *text, size_t offset) {
    uint32_t line = text->line_count - 1;
    while (text->line_starts[line] > offset) {
        line--;
    }
    const char *start = text->bytes + text->line_starts[line];
    size_t before = encoding_count(start, min_u64(offset, text->length) - text->line_starts[line]);
    return (source_place){text->path, start, line + 1, (uint32_t)before + 1};
}

/* An invisible character that is still there joins the letters of a word, and does no harm. */
static lookalike first_lookalike(const char *line) {
    for (size_t length = 0; *line != '\n' && *line != '\0' && *line != '#'; line += length) {
        lookalike found = lookalike_at(line, &length);
        if (found.plain != '\0') {
            return found;
        }
    }
    return (lookalike){0};
}

/* As in `{stop: r[0]}`. The parser looks ahead, so it may fail before it reports the bracket. */
static bool has_index_in_brackets(const char *line, bool in_brackets) {
    for (const char *at = line; *at != '\n' && *at != '\0'; at++) {
        bool follows_name = at > line && (isalnum((unsigned char)at[-1]) || at[-1] == '_');
        if (*at == '[' && follows_name && in_brackets) {
            return true;
        }
        in_brackets = in_brackets || *at == '{' || (*at == '[' && !follows_name);
    }
    return false;
}

static bool line_has(const char *line, const char *part) {
    return memmem(line, strcspn(line, "\n"), part, strlen(part)) != NULL;
}

void document_text_explain(source_place place, bool in_brackets, error *err) {
    const char *line = place.line_text;
    lookalike imitation = first_lookalike(line);
    if (memchr(line, '\t', strspn(line, " \t-")) != NULL) {
        error_append(err, "; this line is indented with a tab, and YAML allows only spaces");
    } else if (strncmp(line, "```", strlen("```")) == 0) {
        error_append(err, "; delete the lines of ```, which belong to a Markdown page");
    } else if (imitation.name != NULL) {
        error_append(err, "; this line has %s where a plain %c belongs", imitation.name,
                     imitation.plain);
    } else if (has_index_in_brackets(line, in_brackets)) {
        error_append(err, "; " QUOTING_ADVICE);
    } else if (line_has(line, "slice:") && !line_has(line, "\"")) {
        error_append(err, "; a slice needs quotes, as in slice: \":, 0\"");
    } else if (strstr(err->message, "escape") != NULL || strstr(err->message, "hexdec") != NULL) {
        error_append(err, "; between double quotes a backslash begins an escape, so write / or "
                          "use single quotes");
    } else if (in_brackets) {
        error_append(err, "; a comma or a closing bracket may be missing");
    } else if (strstr(err->message, "expected") != NULL
               || strstr(err->message, "mapping") != NULL) {
        error_append(err, "; check the indentation, and that each key ends with \": \"");
    }
}
