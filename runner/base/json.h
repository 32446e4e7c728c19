/* What Jansson lacks: values that cannot fail, and whole files. Each value is a new reference. */
#pragma once

#include "base/file.h"

#include <jansson.h>

/* JSON takes only valid UTF-8, and a path may hold anything. Null for NULL. */
json_t *json_safe_string(const char *string);

/* Sizes that overflowed stick at the largest integer. */
json_t *json_size(uint64_t value);

/* NULL if the file is missing, larger than `most_bytes`, or not JSON. */
json_t *json_from_file(const file *folder, const char *name, uint64_t most_bytes);

/* As `file_replace_in`, with a last newline. `flags` are json_dumps's. Takes the value's reference.
 */
MUST_USE bool json_to_file(const file *folder, const char *name, json_t *value, size_t flags,
                           file_durability durability, error *err);
