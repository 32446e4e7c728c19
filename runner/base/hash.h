/* 128-bit XXH3 digests, for identities and cache keys. */
#pragma once

#include "base/common.h"

typedef struct {
    uint64_t low, high;
} digest;

typedef struct {
    char text[33];
} digest_text;

digest digest_of(const void *bytes, size_t length);

/* The digest of a sequence, one item at a time, from `(digest){0}`. Items do not run together. */
digest digest_add(digest so_far, const void *bytes, size_t length);
digest digest_add_string(digest so_far, const char *string);
digest digest_add_u64(digest so_far, uint64_t value);
digest digest_add_digest(digest so_far, digest part);

/* The digest of a set, whose order does not count: the sum of its items', from `(digest){0}`. */
digest digest_sum(digest a, digest b);

bool digest_equal(digest a, digest b);
digest_text digest_hex(digest value);
