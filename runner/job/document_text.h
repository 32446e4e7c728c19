/* A YAML file's text as the parser should see it, whichever editor or web page it came from. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *path;
    const char *bytes; /* UTF-8, in which only "\n" ends a line and every space is plain */
    size_t length;
    const uint32_t *line_starts;
    uint32_t line_count;
} document_text;

/* The text lives in `a`, and the table of lines in `passing`. */
MUST_USE bool document_text_prepare(const char *path, const void *bytes, size_t length, arena *a,
                                    arena *passing, document_text *out, error *err);

/* Lines and columns count from 0 here, as the parser's do. */
source_place document_text_place(const document_text *text, size_t line, size_t column);
source_place document_text_place_of_byte(const document_text *text, size_t offset);

/* Appends the likely cause of a syntax error at this place, where there is one. */
void document_text_explain(source_place place, bool in_brackets, error *err);

/* What to say of an expression that YAML's brackets cut apart. */
#define QUOTING_ADVICE                                                                             \
    "inside [] or {}, an expression with a comma or a bracket needs quotes, as in \"min(a, b)\" "  \
    "or \"r[0]\""
