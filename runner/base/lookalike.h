/* The characters that web pages and word processors put in place of ASCII. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *name; /* "a non-breaking space"; NULL where the character imitates nothing */
    char plain;       /* ' ', '"', '\'' or '-'; NUL for one that takes no room */
} lookalike;

lookalike lookalike_of(uint32_t character);

/* Likewise for the character that a NUL-terminated string begins with, and gives its length. */
lookalike lookalike_at(const char *string, size_t *length_bytes);

/* Fails as bad input, with no place: "this is a curly quote; type a plain …". */
MUST_USE bool lookalike_refuse(lookalike imitation, error *err);
