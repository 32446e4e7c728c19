/* The one place where a file's bytes become text, by iconv. UTF-16 and UTF-32 are known by their
 * first bytes; anything else is UTF-8, in which a stray byte is taken as Windows-1252. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <iconv.h>

#define BYTE_ORDER_MARK "\uFEFF"

/* A whole file as UTF-8 with a NUL behind it: no byte-order mark, and "\n" for CRLF and a lone CR.
 * Fails, at a place in `path`, on a NUL or on broken UTF-16. */
MUST_USE bool encoding_decode(const char *path, const void *bytes, size_t size_bytes, arena *a,
                              const char **out, size_t *out_bytes, error *err);

/* For a file that is read piece by piece. `(decoder){0}` is closed. */
typedef struct {
    iconv_t own;
    iconv_t stray; /* opened at the first stray byte */
    bool is_wide;
} decoder;

/* No byte of a file becomes more than this many of UTF-8. */
#define DECODER_GROWTH 3

/* From a file's first four bytes, or all of a shorter one. */
MUST_USE bool decoder_open(decoder *d, const char *path, const void *first, size_t size_bytes,
                           error *err);

/* Writes `*size_bytes` bytes as UTF-8, and returns its length. Unless the piece `is_last`, a
 * character that it cuts is left, and counted in `*size_bytes`. Broken text ends in a NUL. */
size_t decoder_run(decoder *d, const void *bytes, size_t *size_bytes, bool is_last, char *out);

void decoder_close(decoder *d);
