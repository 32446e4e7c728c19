/* The checksum of bytes that arrive in any pieces: XXH3, chained over chunks of a fixed size. It
 * can be stored as two numbers and continued from them and the last partial chunk, by any version
 * on any machine. `(checksum){0}` is that of no bytes. */
#pragma once

#include "base/file.h"

#define CHECKSUM_CHUNK_BYTES (4 * KIB)

typedef struct {
    uint64_t size_bytes;
    uint64_t chain; /* of the whole chunks */
    unsigned char tail[CHECKSUM_CHUNK_BYTES];
} checksum;

/* What is stored of one. */
typedef struct {
    uint64_t size_bytes;
    uint64_t chain;
    uint64_t value;
} checksum_mark;

/* One link of the chain, for whoever has chunks of their own. */
uint64_t checksum_chain(uint64_t chain, const void *bytes, uint64_t size_bytes);

void checksum_add(checksum *sum, const void *bytes, uint64_t size_bytes);
checksum_mark checksum_now(const checksum *sum);

/* Fails with ERROR_INPUT, and calls the file damaged, unless the checksum so far is `value`. */
MUST_USE bool checksum_expect(const checksum *sum, uint64_t value, const file *f, error *err);

/* Continues from a mark, for bytes that begin at `offset` of a file. Reads only the last partial
 * chunk, and fails with ERROR_INPUT if that has changed. */
MUST_USE bool checksum_continue(checksum *sum, const checksum_mark *mark, const file *f,
                                uint64_t offset, error *err);

/* Reads all of the bytes, and fails with ERROR_INPUT unless their checksum is `value`. */
MUST_USE bool checksum_check_file(const file *f, uint64_t offset, uint64_t size_bytes,
                                  uint64_t value, error *err);
