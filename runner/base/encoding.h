/* Text as people save it. UTF-16 and UTF-32 are known by their first bytes; anything else is
 * UTF-8, in which a stray byte is taken as Windows-1252. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* A file's bytes as valid UTF-8 with a NUL behind it: no byte-order mark, and "\n" for CRLF and a
 * lone CR. Fails, at a place in `path`, on a NUL or on broken UTF-16. */
MUST_USE bool encoding_decode(const char *path, const void *bytes, size_t size_bytes, arena *a,
                              const char **out, size_t *out_bytes, error *err);

/* How many characters begin in these bytes of UTF-8. */
size_t encoding_count(const char *bytes, size_t size_bytes);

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
