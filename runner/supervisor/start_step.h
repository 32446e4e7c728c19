/* The step at which a job starts, where only stored results can tell. */
#pragma once

#include "load/job_file.h"

typedef struct {
    const char *folder;
    uint64_t step;
} seen_parent;

/* For one reading of a job file. The first three are the caller's to give. */
typedef struct {
    const job_file *file;
    const char *results;
    arena *arena;
    seen_parent *parents;
    uint32_t parent_count;
} start_steps;

/* A `data_prober`'s `find_step`, with `start_steps` as its context. It asks the parent's folder,
 * and then the job's own. */
bool start_step_find(void *context, uint32_t entry, const job_start *start, uint64_t *step);
