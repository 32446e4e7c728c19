/* The text of a script for sbatch. Users' names and paths stand in it only as quoted words. */
#pragma once

#include "cli/sbatch_options.h"

/* Tasks that ask for the same, and may run in any order. */
typedef struct {
    string_list jobs;
    uint32_t *firsts; /* by task: where its jobs begin */
    uint32_t task_count;
    uint64_t memory_bytes;
    bool needs_gpu;
    bool resumes;    /* its jobs keep checkpoints, so a requeue gets them further */
    uint32_t *after; /* the earlier arrays whose outputs it reads */
    uint32_t after_count;
} slurm_array;

typedef struct {
    const char *title;
    const char *folder; /* the working folder */
    const char *program;
    const char *job_file;
    string_list words;            /* options for each task */
    const slurm_options *options; /* with the defaults filled in */
    sbatch_options sbatch;
    const slurm_array *arrays;
    uint32_t array_count;
    uint32_t task_count; /* of them all */
} slurm_request;

/* One array is a script of its own. Several are wrapped in one that submits them. */
void slurm_script_write(const slurm_request *request, text *out);
