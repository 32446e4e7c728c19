/* Whether what a job stored is still as it was left. Here and in every check of the store,
 * ERROR_INPUT means damage, and any other kind that the file could not be judged. */
#pragma once

#include "base/file.h"

/* Opens a file to read, if it holds at least `least_bytes`. `size_bytes` may be NULL. Close it
 * after a failure too. */
MUST_USE bool stored_open(file *f, const char *path, uint64_t least_bytes, uint64_t *size_bytes,
                          error *err);

MUST_USE bool stored_check_length(const char *path, uint64_t file_bytes, uint64_t least_bytes,
                                  error *err);

/* Before writing: these refuse a link. The folder may be absent. */
MUST_USE bool stored_check_file(const char *path, uint64_t least_bytes, error *err);
MUST_USE bool stored_check_folder(const char *path, error *err);

/* Returns false. */
bool stored_fail_missing(const char *path, error *err);
