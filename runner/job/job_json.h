/* A resolved job as JSON, to say how its results were made. */
#pragma once

#include "job/job.h"

#include <jansson.h>

/* A new reference. A number that JSON's readers cannot hold is a string: "nan", "inf", "-inf", or
 * the digits of an integer above INT64_MAX. */
json_t *job_to_json(const job *j);
