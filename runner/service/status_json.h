/* A job's status as JSON: what `status --json` prints is also what the status file holds. */
#pragma once

#include "base/json_string.h"
#include "service/status.h"

#include <jansson.h>

/* A new reference. Every key is always there; what is not known is null. */
json_t *status_to_json(const job_status *status);

/* Takes any JSON, or NULL: what is missing or wrong is left unknown. Strings are copied to `a`. */
job_status status_from_json(const json_t *object, arena *a);

/* Sizes that overflowed stick at the largest integer. */
json_t *json_size(uint64_t value);

/* NULL if the file is missing, larger than `most_bytes`, or not JSON. */
json_t *json_from_file(const char *path, uint64_t most_bytes);
