/* Users' bytes as they may be shown: on a terminal, in a line of a log, or in JSON. It needs a
 * UTF-8 locale for LC_CTYPE; without one, all beyond ASCII is spelt out. */
#pragma once

#include "base/arena.h"

typedef enum {
    SAFE_FOR_JSON,     /* valid UTF-8, and otherwise unchanged */
    SAFE_FOR_TERMINAL, /* also no character that steers a terminal, but for newline and tab */
    SAFE_FOR_ONE_LINE, /* also no newline or tab */
} safe_for;

/* Room for any string of this length. */
#define SAFE_BYTES(length) (4 * (length) + 1)

/* Copies a string, with "\x1b" for each byte that is not safe. Where `out` is too small it ends
 * between characters. Allocates nothing, and returns `out`. */
const char *encoding_make_safe(const char *string, safe_for use, char *out, size_t out_bytes);

/* The same, whole, in an arena. */
const char *encoding_safe_copy(const char *string, safe_for use, arena *a);
