/* The jobs that a command's PATH stands for, as far as their results go: those of a job file, or
 * those whose folders lie in a folder that has no job file. */
#pragma once

#include "cli/commands.h"

#define STEPS_UNKNOWN UINT64_MAX

typedef struct {
    const char *name, *value;
} swept_text;

typedef struct {
    const char *name;               /* as it is shown */
    const char *folder;             /* the job's */
    const char *part;               /* its place among PATH's jobs, as a relative path */
    const char *results, *own_name; /* as `status_read` takes them */
    uint64_t steps;                 /* STEPS_UNKNOWN if neither a job file nor the folder tells */
    const output_list *outputs;     /* those of the job file, for their names; or NULL */
    swept_text *texts;              /* likewise: those that a point's name may spell otherwise */
    uint32_t text_count;
} stored_job;

typedef struct {
    stored_job *items;
    uint32_t count;
} stored_jobs;

/* Whether the path is a job's own folder, which comes before any other meaning. */
bool stored_jobs_is_job_folder(const char *path);

/* Logs its failures, and gives their exit status. The list is in the invocation's arena. */
exit_status stored_jobs_find(const invocation *call, stored_jobs *out);

/* The same, and to find none is bad input. */
exit_status stored_jobs_require(const invocation *call, stored_jobs *out);

/* The job file's, or else those that the job had when it was last run; NULL if nothing tells. */
const output_list *stored_job_outputs(const stored_job *one, arena *a);

MUST_USE bool stored_job_inspect(const stored_job *one, arena *a, folder_state *stored, error *err);

job_status stored_job_status(const stored_job *one, arena *a, folder_state *stored);
