/* A job's progress in words and as a bar. Writes nothing. */
#pragma once

#include "base/text.h"
#include "report/status.h"

typedef struct {
    uint32_t columns;
    bool has_colour, has_unicode;
} progress_style;

/* An aligned line for each job, none wider than the style's columns. */
const char *const *progress_lines(const job_status *jobs, uint32_t count, progress_style style,
                                  arena *a);

/* `job "heat": step 500 of 1,000 (50%), 1.2k steps/s, 12 s left, 90 MiB of 512 MiB` */
const char *progress_sentence(const job_status *status, arena *a);

/* Each of these is "" where the figure is not known. */
const char *progress_rate(const job_status *status, arena *a);   /* "1.21k steps/s" */
const char *progress_left(const job_status *status, arena *a);   /* "12 s" */
const char *progress_memory(const job_status *status, arena *a); /* "90 MiB of 512 MiB" */

/* Rounded down, so 100 means done. */
uint32_t progress_percent(const job_status *status);
