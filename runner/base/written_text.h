/* A piece of a user's file, and where it stands. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *bytes;
    size_t length;
    source_place place;
    bool verbatim; /* it stands at `place` just so, and an offset in it gives a column */
} written_text;

source_place written_place(const written_text *text, size_t offset);

/* The bytes from `start` to `end`, less the white space around them. */
written_text written_part(const written_text *text, size_t start, size_t end);
