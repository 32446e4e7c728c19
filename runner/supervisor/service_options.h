/* What the supervisor is asked to do. */
#pragma once

#include "base/log.h"
#include "load/job_file.h"
#include "load/machine_config.h"
#include "plan/plan.h"
#include "report/status.h"

/* As many jobs at once as there are devices that match. */
#define PARALLEL_AUTO UINT32_MAX

/* The jobs that are being built or run, several times a second; a count of 0 when none is. */
typedef struct {
    void (*show)(void *context, const job_status *running, uint32_t count);
    /* Once for each job that was taken up, skipped or refused, as it ends. May be NULL. */
    void (*ended)(void *context, const job_status *status);
    /* Before those, for each job file: how many of its jobs are selected. May be NULL. */
    void (*begun)(void *context, const char *results_folder, uint32_t count);
    void *context;
} service_progress;

/* Zeros are the defaults. All of it must outlive the call. */
typedef struct {
    const char *path; /* a job file or, but for a run without `watch`, a folder of them */
    job_overrides overrides;
    const char *out; /* in place of the file's `results` */
    machine_config config;
    const logger *log;
    service_progress progress; /* `show` may be NULL */
    const char *metrics_path;
    uint64_t max_time_ns;
    uint32_t parallel;
    bool restart;
    bool retry;
    bool watch; /* never with `restart` */
    bool no_tune;
    const char *form; /* the name of one, which is used wherever it is sound */
    bool profile;
    bool keep_stdout; /* standard output is for JSON, so kernels print to standard error */
    /* For a plan that is made where the job will not run. No device is asked and nothing is built,
     * the machine's limits do not apply, and this allowance stands in for the driver's share. */
    const driver_share *allowance;
} service_options;
