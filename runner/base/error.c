#include "base/error.h"

#include "base/utf8.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { EXCERPT_CHARACTERS = 90, EXCERPT_BEFORE_CARET = 60 };

PRINTF_LIKE(3, 0) static void set(error *err, error_kind kind, const char *format, va_list args) {
    char message[sizeof err->message]; /* an argument may point into `err` */
    vsnprintf(message, sizeof message, format, args);
    err->kind = kind;
    err->place[0] = '\0';
    err->excerpt[0] = '\0';
    memcpy(err->message, message, strlen(message) + 1);
}

void error_set(error *err, error_kind kind, const char *format, ...) {
    va_list args;
    va_start(args, format);
    set(err, kind, format, args);
    va_end(args);
}

void error_set_at(error *err, source_place place, const char *format, ...) {
    va_list args;
    va_start(args, format);
    set(err, ERROR_INPUT, format, args);
    va_end(args);
    error_add_place(err, place);
}

void error_set_errno(error *err, error_kind kind, const char *format, ...) {
    int cause = errno;
    va_list args;
    va_start(args, format);
    set(err, kind, format, args);
    va_end(args);
    error_append(err, ": %s", strerror(cause));
    errno = cause;
}

void error_append(error *err, const char *format, ...) {
    size_t used = strlen(err->message);
    va_list args;
    va_start(args, format);
    vsnprintf(err->message + used, sizeof err->message - used, format, args);
    va_end(args);
}

void error_add_context(error *err, const char *format, ...) {
    char inner[sizeof err->message];
    memcpy(inner, err->message, strlen(err->message) + 1);
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    error_append(err, ": %s", inner);
}

/* Quotes the part of a long line that holds the column. */
static void quote_line(error *err, source_place place) {
    uint32_t before = place.column > 0 ? place.column - 1 : 0;
    uint32_t hidden = before > EXCERPT_BEFORE_CARET ? before - EXCERPT_BEFORE_CARET : 0;
    const char *start = utf8_skip(place.line_text, hidden);
    const char *end = utf8_skip(start, EXCERPT_CHARACTERS);
    int used = snprintf(err->excerpt, sizeof err->excerpt, "%5" PRIu32 " | %.*s", place.line,
                        (int)(end - start), start);
    for (char *tab = err->excerpt; (tab = strchr(tab, '\t')) != NULL;) {
        *tab = ' ';
    }
    if (place.column > 0) {
        int gutter = (int)strcspn(err->excerpt, "|");
        snprintf(err->excerpt + used, sizeof err->excerpt - (size_t)used, "\n%*s| %*s^", gutter, "",
                 (int)(before - hidden), "");
    }
}

/* Of a path that would leave no room for the line and column, the end is kept. */
static void name_file(error *err, const char *path) {
    size_t room = sizeof err->place - sizeof "...:4294967295:4294967295";
    size_t length = strlen(path);
    bool is_cut = length > room;
    snprintf(err->place, sizeof err->place, "%s%s", is_cut ? "..." : "",
             is_cut ? path + length - room : path);
}

static void add_to_place(error *err, uint32_t line_or_column) {
    size_t used = strlen(err->place);
    snprintf(err->place + used, sizeof err->place - used, ":%" PRIu32, line_or_column);
}

void error_add_place(error *err, source_place place) {
    if (err->place[0] != '\0' || place.file == NULL) {
        return;
    }
    name_file(err, place.file);
    if (place.line == 0) {
        return;
    }
    add_to_place(err, place.line);
    if (place.column > 0) {
        add_to_place(err, place.column);
    }
    if (place.line_text != NULL) {
        quote_line(err, place);
    }
}

const char *error_format(const error *err, char out[ERROR_TEXT_BYTES]) {
    snprintf(out, ERROR_TEXT_BYTES, "%s%s%s%s%s", err->place, err->place[0] ? ": " : "",
             err->message, err->excerpt[0] ? "\n" : "", err->excerpt);
    return out;
}

exit_status error_exit_status(const error *err) {
    switch (err->kind) {
    case ERROR_INPUT: return EXIT_BAD_INPUT;
    case ERROR_REFUSED: return EXIT_REFUSED;
    case ERROR_JOB: return EXIT_JOB_FAILED;
    case ERROR_STOPPED: return EXIT_STOPPED;
    case ERROR_SYSTEM:
    case ERROR_DEVICE: break;
    }
    return EXIT_TRY_AGAIN;
}

exit_status exit_status_combine(exit_status a, exit_status b) {
    if (a == EXIT_STOPPED || b == EXIT_STOPPED) {
        return EXIT_STOPPED;
    }
    if (a == EXIT_DONE || b == EXIT_DONE) {
        return a == EXIT_DONE ? b : a;
    }
    return a < b ? a : b;
}
