#include "store/checksum.h"

#include <endian.h>
#include <string.h>
#include <xxhash.h>

#define READ_BYTES (64 * KIB)
/* This much may stay in the page cache, since a resume reads the state again at once. */
#define CACHED_BYTES GIB
#define DROP_BYTES (16 * MIB)

uint64_t checksum_chain(uint64_t chain, const void *bytes, uint64_t size_bytes) {
    uint64_t pair[] = {htole64(chain), htole64(XXH3_64bits(bytes, size_bytes))};
    return XXH3_64bits(pair, sizeof pair);
}

void checksum_add(checksum *sum, const void *bytes, uint64_t size_bytes) {
    const unsigned char *next = bytes;
    while (size_bytes > 0) {
        uint64_t held = sum->size_bytes % CHECKSUM_CHUNK_BYTES;
        uint64_t taken = min_u64(size_bytes, CHECKSUM_CHUNK_BYTES - held);
        const unsigned char *chunk = next;
        if (taken < CHECKSUM_CHUNK_BYTES) {
            memcpy(sum->tail + held, next, taken);
            chunk = sum->tail;
        }
        if (held + taken == CHECKSUM_CHUNK_BYTES) {
            sum->chain = checksum_chain(sum->chain, chunk, CHECKSUM_CHUNK_BYTES);
        }
        sum->size_bytes += taken;
        next += taken;
        size_bytes -= taken;
    }
}

checksum_mark checksum_now(const checksum *sum) {
    uint64_t value = checksum_chain(sum->chain, sum->tail, sum->size_bytes % CHECKSUM_CHUNK_BYTES);
    return (checksum_mark){sum->size_bytes, sum->chain, value};
}

bool checksum_expect(const checksum *sum, uint64_t value, const file *f, error *err) {
    return checksum_now(sum).value == value
           || fail(err, ERROR_INPUT, "%s is damaged: its contents do not match their checksum",
                   file_path(f).text);
}

bool checksum_continue(checksum *sum, const checksum_mark *mark, const file *f, uint64_t offset,
                       error *err) {
    uint64_t held = mark->size_bytes % CHECKSUM_CHUNK_BYTES;
    sum->size_bytes = mark->size_bytes;
    sum->chain = mark->chain;
    return file_read_at(f, sum->tail, held, offset + mark->size_bytes - held, err)
           && checksum_expect(sum, mark->value, f, err);
}

bool checksum_check_file(const file *f, uint64_t offset, uint64_t size_bytes, uint64_t value,
                         error *err) {
    unsigned char piece[READ_BYTES];
    checksum sum = {0};
    while (sum.size_bytes < size_bytes) {
        uint64_t piece_bytes = min_u64(size_bytes - sum.size_bytes, sizeof piece);
        if (!file_read_at(f, piece, piece_bytes, offset + sum.size_bytes, err)) {
            return false;
        }
        checksum_add(&sum, piece, piece_bytes);
        if (sum.size_bytes > CACHED_BYTES && sum.size_bytes % DROP_BYTES == 0) {
            file_drop_pages(f, sum.size_bytes - DROP_BYTES, DROP_BYTES);
        }
    }
    return checksum_expect(&sum, value, f, err);
}
