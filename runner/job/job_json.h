/* A resolved job as JSON, to say how its results were made. */
#pragma once

#include "job/job.h"

#include <jansson.h>

/* A new reference. A number that JSON cannot hold is the string "nan", "inf" or "-inf". */
json_t *job_to_json(const job *j);
