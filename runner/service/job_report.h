/* A job's job.json: how its results were made. It is written when a run begins and when it ends. */
#pragma once

#include "admit/prepare.h"

/* `run_ns` is what this run has taken, and adds to the earlier runs'. */
MUST_USE bool report_write(const prepared *p, const folder_lock *lock, const job_status *status,
                           uint64_t run_ns, error *err);
