#include "source/diagnostic.h"

#include "source/lexer.h"

#include <stdlib.h>
#include <string.h>

static bool take_prefix(const char **at, const char *prefix) {
    size_t length = strlen(prefix);
    bool matches = strncmp(*at, prefix, length) == 0;
    *at += matches ? length : 0;
    return matches;
}

static bool take_severity(const char **at, diagnostic *d) {
    d->is_error = take_prefix(at, "error: ") || take_prefix(at, "fatal error: ");
    return d->is_error || take_prefix(at, "warning: ");
}

static bool take_number(const char **at, uint32_t *value) {
    if ((*at)[0] != ':' || (*at)[1] < '0' || (*at)[1] > '9') {
        return false;
    }
    char *end = NULL;
    *value = (uint32_t)min_u64(strtoull(*at + 1, &end, 10), UINT32_MAX);
    *at = end;
    return true;
}

/* "FILE:LINE:COLUMN: ", in which PoCL may put " <Spelling=...>" before the last colon. */
static bool take_place(const char **at, arena *a, diagnostic *d) {
    for (const char *colon = strchr(*at, ':'); colon != NULL; colon = strchr(colon + 1, ':')) {
        const char *rest = colon;
        if (!take_number(&rest, &d->line) || !take_number(&rest, &d->column_bytes)) {
            continue;
        }
        if (take_prefix(&rest, " <Spelling=") && strstr(rest, ">: ") != NULL) {
            rest = strstr(rest, ">: ") + 1;
        }
        if (take_prefix(&rest, ": ")) {
            d->mark = arena_copy(a, *at, (size_t)(colon - *at));
            *at = rest;
            return true;
        }
    }
    return false;
}

static bool parse_line(const char *line, arena *a, diagnostic *d) {
    *d = (diagnostic){.words = line};
    if (take_severity(&d->words, d)) {
        return take_place(&d->words, a, d);
    }
    return take_place(&d->words, a, d) && take_severity(&d->words, d);
}

bool diagnostic_next(const char **at, bool is_error, arena *a, diagnostic *d) {
    while (**at != '\0') {
        size_t length = strcspn(*at, "\r\n");
        const char *line = arena_copy(a, *at, length);
        *at += length + strspn(*at + length, "\r\n");
        if (parse_line(line, a, d) && d->is_error == is_error) {
            return true;
        }
    }
    return false;
}

diagnostic diagnostic_obey_line_marks(const char *whole_text, diagnostic d, arena *a) {
    diagnostic marked = d;
    lexer l = lexer_start(whole_text, strlen(whole_text));
    for (token t = lexer_next(&l); t.kind != TOKEN_END && t.line < d.line; t = lexer_next(&l)) {
        lexer ahead = l;
        if (t.kind != TOKEN_DIRECTIVE || !token_is(lexer_next(&ahead), "line")) {
            continue;
        }
        token line = lexer_next(&ahead);
        token mark = lexer_next(&ahead);
        if (line.kind == TOKEN_NUMBER && mark.kind == TOKEN_STRING && mark.length >= 2) {
            marked.line = (uint32_t)strtoul(line.start, NULL, 10) + (d.line - t.line - 1);
            marked.mark = arena_copy(a, mark.start + 1, mark.length - 2);
        }
    }
    return marked;
}
