/* What a job's outputs mean, as job.json keeps it and `show --json` prints it. */
#pragma once

#include "base/json.h"
#include "job/job.h"

/* {time, outputs: {NAME: {axes, units}}} */
json_t *job_meaning_to_json(const job *j);
