/* Where a job reads from. */
#pragma once

#include "base/error.h"
#include "model/data_options.h"
#include "model/output_spec.h"

/* A data file, or an output of an earlier job. */
typedef struct {
    const char *path;        /* usable from the working folder; NULL for an earlier job's output */
    const char *job;         /* that job's full name */
    uint32_t entry;          /* and its index among the file's entries */
    const char *output;      /* the output's name */
    const output_spec *spec; /* and what its file looks like */
    uint64_t output_scalars; /* how many it will give; 0 where only the run will tell */
    uint64_t output_frames;  /* that it has; UINT64_MAX likewise */
    data_options options;
    bool has_frame; /* otherwise the whole file */
    int64_t frame;  /* negative counts from the end */
    source_place place;
} job_input;
