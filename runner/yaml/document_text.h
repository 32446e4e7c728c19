/* A YAML file's text as the parser should see it, whichever editor or web page it came from: only
 * "\n" ends a line, every space is plain, and no idle tab begins a line. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* A character of the file as it is written, and where the parser sees it, counted from 0. */
typedef struct {
    const char *at;
    size_t line, column;
    bool follows_ascii;
} text_cursor;

typedef struct {
    const char *path;
    const char *bytes;
    size_t length;
    const char **lines;
    uint32_t line_count;
    text_cursor written; /* `at` is NULL where the file has only plain spaces */
} document_text;

/* The text lives in `a`, and all else in `passing`. */
MUST_USE bool document_text_prepare(const char *path, const void *bytes, size_t length, arena *a,
                                    arena *passing, document_text *out, error *err);

/* Lines and columns count from 0 here, as the parser's do. */
source_place document_text_place(const document_text *text, size_t line, size_t column);
source_place document_text_place_of_byte(const document_text *text, size_t offset);

/* The file's own bytes for a value that the parser saw just before this column; NULL where they
 * are the same, or it did not. Values are asked for in the file's order. */
const char *document_text_as_written(document_text *text, const char *value, size_t line,
                                     size_t end_column, size_t *length);
