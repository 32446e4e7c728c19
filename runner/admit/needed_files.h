/* The files that a job file's jobs read, selected or not, so that --restart deletes none. */
#pragma once

#include "admit/prepare.h"

/* `(needed_files){0}` has not been gathered yet. */
typedef struct {
    needed_file *files;
    uint32_t count;
    name_table paths;
} needed_files;

/* Fails if this job is about to be restarted, and that would delete one. The job must be resolved.
 * The list is gathered at the first call, in the workload's arena. */
MUST_USE bool needed_files_check(needed_files *needed, prepared *p, error *err);
