#include "source/diagnostic.h"

#include <fnmatch.h>
#include <stdio.h>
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

/* "FILE:LINE:COLUMN: ", in which PoCL may put " <Spelling=...>" before the last colon. */
static bool take_place(const char **at, arena *a, diagnostic *d) {
    for (const char *colon = strchr(*at, ':'); colon != NULL; colon = strchr(colon + 1, ':')) {
        int length = 0;
        if (sscanf(colon, ":%*[0-9]:%*[0-9]%n", &length) == EOF || length == 0) {
            continue;
        }
        const char *rest = colon + length;
        d->line = (uint32_t)strtoul(colon + 1, NULL, 10);
        d->column_bytes = (uint32_t)strtoul(strchr(colon + 1, ':') + 1, NULL, 10);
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

/* As double4, as_double and convert_double2_rte are named after double. */
#define NAMED_AFTER(type) "@(?(as_)" type "*([123468])|convert_" type "*([123468])?(_*))"

static bool is_unknown_name(const char *words, token culprit, const char *pattern) {
    char spelling[32], quoted[32] = "";
    token_spell(culprit, spelling, sizeof spelling);
    (void)sscanf(words + strcspn(words, "'"), "'%31[^']", quoted);
    return fnmatch("*@(undeclared|unknown type name|implicit declaration)*", words, FNM_EXTMATCH)
               == 0
           && (fnmatch(pattern, spelling, FNM_EXTMATCH) == 0
               || fnmatch(pattern, quoted, FNM_EXTMATCH) == 0);
}

/* Without its extension `half` is still a keyword, and a pointer may point to it. */
static bool forbids_half(const char *words) {
    return (strstr(words, "half'") || strstr(words, "half["))
           && (strstr(words, "is not allowed") || strstr(words, "cannot be used as the type"));
}

const char *diagnostic_missing_type(const char *words, token culprit, const device_facts *facts) {
    if (!facts->has_double
        && (strstr(words, "cl_khr_fp64")
            || fnmatch("*clr_@(uniform|normal)_double*", words, FNM_EXTMATCH) == 0
            || is_unknown_name(words, culprit, NAMED_AFTER("double")))) {
        return "double";
    }
    bool wants_half = strstr(words, "cl_khr_fp16") || forbids_half(words)
                      || is_unknown_name(words, culprit, NAMED_AFTER("half"));
    return wants_half && !facts->has_half ? "half" : NULL;
}
