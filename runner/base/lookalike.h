/* The characters that web pages and word processors put in place of ASCII, in NUL-terminated
 * UTF-8. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *name; /* "a non-breaking space"; NULL where the character imitates nothing */
    char plain;       /* ' ', '"', '\'' or '-'; NUL for one that takes no room */
} lookalike;

/* Of the string's first character, whose length it gives. */
lookalike lookalike_at(const char *string, size_t *length_bytes);

/* Whether the string has one that is a space, or takes no room. */
bool lookalike_has_blank(const char *string);

/* Copies one character, and moves past it: any space as a plain one, and one that takes no room
 * not at all, unless `keeps_invisible`. Returns how many bytes it wrote. */
size_t lookalike_copy_plainly(const char **from, char *to, bool keeps_invisible);

/* Fails as bad input, with no place: "this is a curly quote; type a plain …". */
MUST_USE bool lookalike_refuse(lookalike imitation, error *err);

/* Appends the first quote or dash in so many bytes of a line, if there is one. Says whether. */
bool lookalike_append(const char *line, size_t size_bytes, error *err);
