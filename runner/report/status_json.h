/* A job's status as JSON: what `status --json` prints is also what the status file holds. */
#pragma once

#include "base/json.h"
#include "report/status.h"

/* A new reference. Every key is always there; what is not known is null. */
json_t *status_to_json(const job_status *status);

/* Takes any JSON, or NULL: what is missing or wrong is left unknown. Strings are copied to `a`. */
job_status status_from_json(const json_t *object, arena *a);
