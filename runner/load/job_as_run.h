/* An entry, written out for a job file that stands anywhere and takes no options: --set is applied,
 * a sweep has this one point, and the paths of data are absolute. The keys that name kernel files
 * are left as they are. */
#pragma once

#include "load/entries.h"

/* The entry and all that it needs, however indirectly, in the file's order; so it is the last. */
index_list job_lineage(const job_file *jobs, uint32_t entry, arena *a);

/* The item of `jobs` for one entry of the lineage. */
MUST_USE bool job_as_run(const job_file *jobs, index_list lineage, uint32_t entry, arena *a,
                         const node **out, error *err);

/* A path from the working folder, as such a file has it. */
const char *path_as_run(const char *path, arena *a);

/* The top level, but for `jobs`. */
const node *job_file_as_run(const job_file *jobs, arena *a);
