/* Paths with `*`, `?` or `[…]`, as a shell has them, and the files that they match. Whatever part
 * of a path exists as written is no pattern. */
#pragma once

#include "base/error.h"
#include "base/path.h"

/* In natural order: "9.png" comes before "10.png". A file costs its name and five bytes. */
typedef struct {
    const char *folder; /* the part that exists as written; empty, or it ends with a slash */
    char *names;
    uint32_t *starts;
    uint32_t count;
    uint64_t held_bytes;
} file_matches;

bool path_is_pattern(const char *path);

/* To match nothing is bad input. */
MUST_USE bool file_pattern_match(const char *pattern, arena *a, file_matches *out, error *err);

path_text file_match_path(const file_matches *matches, uint32_t index);

/* Where the names count in even strides but for a few gaps: how many are left out, and the first of
 * them. Otherwise 0. */
uint64_t file_matches_gaps(const file_matches *matches, path_text *first);
