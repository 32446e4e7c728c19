/* What describes a job's results: job.json, which is written when a run begins and when it ends,
 * and view.xmf2. */
#pragma once

#include "admit/prepare.h"

/* `run_ns` is what this run has taken, and adds to the earlier runs'. */
MUST_USE bool report_write(const prepared *p, const folder_lock *lock, const job_status *status,
                           uint64_t run_ns, error *err);

/* Lists the frames that the files show now. */
MUST_USE bool report_update_view(const prepared *p, const folder_lock *lock,
                                 file_durability durability, error *err);

/* For a job that is done: brings both up to its `dims`, `time` and the like. */
void report_mend(const prepared *p);
