#include "base/hash.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

digest digest_of(const void *bytes, size_t length) {
    XXH128_hash_t hash = XXH3_128bits(bytes, length);
    return (digest){hash.low64, hash.high64};
}

digest digest_add(digest so_far, const void *bytes, size_t length) {
    digest item = digest_of(bytes, length);
    uint64_t pair[] = {htole64(so_far.low), htole64(so_far.high), htole64(item.low),
                       htole64(item.high)};
    return digest_of(pair, sizeof pair);
}

digest digest_add_string(digest so_far, const char *string) {
    return digest_add(so_far, string, strlen(string));
}

digest digest_add_u64(digest so_far, uint64_t value) {
    uint64_t stored = htole64(value);
    return digest_add(so_far, &stored, sizeof stored);
}

digest digest_add_digest(digest so_far, digest part) {
    return digest_add_u64(digest_add_u64(so_far, part.low), part.high);
}

digest digest_sum(digest a, digest b) {
    return (digest){a.low + b.low, a.high + b.high};
}

bool digest_equal(digest a, digest b) {
    return a.low == b.low && a.high == b.high;
}

digest_text digest_hex(digest value) {
    digest_text hex;
    snprintf(hex.text, sizeof hex.text, "%016" PRIx64 "%016" PRIx64, value.high, value.low);
    return hex;
}
