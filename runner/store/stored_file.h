/* Whether what a job stored is still as it was left. Here and in every check of the store,
 * ERROR_INPUT means damage, and any other kind that the file could not be judged. */
#pragma once

#include "base/file.h"

/* Opens a file to read, if it holds at least `least_bytes`. `size_bytes` may be NULL. Close it
 * after a failure too. */
MUST_USE bool stored_open(file *f, const file *folder, const char *name, uint64_t least_bytes,
                          uint64_t *size_bytes, error *err);

/* What may be in a place: sets of `file_kind`s. Nothing is written through a link. */
typedef enum {
    STORED_FILE = 1 << FILE_REGULAR,
    STORED_FILE_OR_LINK = STORED_FILE | 1 << FILE_LINK,
    STORED_FOLDER_OR_NOTHING = 1 << FILE_FOLDER | 1 << FILE_ABSENT,
} stored_kinds;

/* One look, which opens nothing. */
MUST_USE bool stored_check(const file *folder, const char *name, stored_kinds kinds,
                           uint64_t least_bytes, error *err);
