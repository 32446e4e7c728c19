/* Text as people save it, and bytes as they may be shown. UTF-16 and UTF-32 are known by their
 * first bytes; anything else is UTF-8, in which a stray byte is taken as Windows-1252. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* A file's bytes as valid UTF-8 with a NUL behind it: no byte-order mark, and "\n" for CRLF and a
 * lone CR. Fails, at a place in `path`, on a NUL or on broken UTF-16. */
MUST_USE bool encoding_decode(const char *path, const void *bytes, size_t size_bytes, arena *a,
                              const char **out, size_t *out_bytes, error *err);

/* One character at a time ---------------------------------------------------------------------- */

#define ENCODING_MAX_CHARACTER_BYTES 4
#define ENCODING_BROKEN UINT32_MAX /* stands for bytes that are no character */

typedef struct {
    uint32_t unit_bytes; /* 1, 2 or 4 */
    bool big_endian;
    uint32_t mark_bytes; /* the byte-order mark's, which the text begins after */
} encoding;

#define ENCODING_UTF8 ((encoding){.unit_bytes = 1})

/* From a file's first four bytes, or all of a shorter one. */
encoding encoding_detect(const void *bytes, size_t size_bytes);

/* Reads the first character of at least one byte, and returns how many bytes it takes. */
size_t encoding_next(encoding from, const void *bytes, size_t size_bytes, uint32_t *character);

/* Writes a character as UTF-8, and returns how many bytes it takes. */
size_t encoding_put(uint32_t character, char out[ENCODING_MAX_CHARACTER_BYTES]);

/* What web pages and word processors put in place of ASCII --------------------------------------
 */

typedef struct {
    const char *name; /* "a non-breaking space"; NULL where the character imitates nothing */
    char plain;       /* ' ', '"', '\'' or '-'; NUL for one that takes no room */
} lookalike;

lookalike lookalike_of(uint32_t character);

/* Likewise for the character that a NUL-terminated string begins with, and gives its length. */
lookalike lookalike_at(const char *string, size_t *length_bytes);

/* Showing users' bytes ------------------------------------------------------------------------- */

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
