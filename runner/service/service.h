/* The supervisor. It never calls OpenCL and starts no thread: devices are listed, kernels are built
 * and jobs are run in children, which die with it. Failures are logged as they are met, and each
 * call returns the exit status of them all. */
#pragma once

#include "supervisor/service_options.h"
#include "tuner/tuning.h"

/* Lists the devices through a short-lived child. */
MUST_USE bool service_devices(const service_options *options, device_facts facts[LIMIT_DEVICES],
                              uint32_t *count, error *err);

/* One selected job. All of it lasts until the visit returns. */
typedef struct {
    const job_file *file;
    uint32_t entry;
    const char *results; /* the folder of all the file's jobs */
    const char *folder;  /* this job's */
    const job *job;
    const char *name; /* as it is shown: in a folder of job files, behind its file's label */
    /* The rest is for `service_plan` alone. */
    const device_facts *device;
    const char *device_wish;   /* what the job or the configuration asks for; may be NULL */
    const plan *plan;          /* a lower bound, unless `built` is there */
    const engine_job *built;   /* NULL if the job was refused before its kernels were bound */
    const tuning *tuning;      /* what trials have found of its forms */
    const error *not_admitted; /* NULL if it is admitted; this one is left to the visitor to show */
    const char *results_refused; /* what a run would say against the stored results, or NULL */
} service_job;

typedef struct {
    void (*visit)(void *context, const service_job *one);
    void *context;
} service_visitor;

/* Resolves each selected job in turn. Needs no device, and reads of a data file only its shape. */
exit_status service_list(const service_options *options, const service_visitor *visitor);

/* Checks, builds and plans each selected job in turn. Writes no results. */
exit_status service_plan(const service_options *options, const service_visitor *visitor);

/* Checks the whole file, then runs what fits and is not done; with `watch`, until it is stopped.
 * The stop signals stay blocked when it returns. */
exit_status service_run(const service_options *options);
