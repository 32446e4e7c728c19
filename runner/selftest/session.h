/* Plans and runs the built-in jobs. Each call has a supervisor of its own in a child process, so
 * it can be killed, and a crash ends one check only. A failure's message is the supervisor's. */
#pragma once

#include "process/events.h"
#include "service/service.h"

typedef struct {
    const char *job;   /* NAME of jobs/NAME.yaml */
    const char *out;   /* a name for its results, in the workspace */
    uint64_t n, steps; /* as --set gives them; 0 leaves the file's */
    form_kind form;    /* as --form; FORM_PLAIN is --no-tune */
    uint64_t stop_ns;  /* if not 0, it is stopped when it has stepped for this long */
    bool is_killed;    /* by SIGKILL, once it has gone past a checkpoint */
} job_order;

typedef struct {
    uint64_t step, memory_bytes;
} memory_sample;

/* Holds no pointer. */
typedef struct {
    uint64_t peak_bytes;
    uint64_t peak_gpu_bytes; /* its part on a GPU; 0 where the system does not tell */
    double steps_per_second;
    memory_sample warm, last; /* after a quarter of `stop_ns`, and at its end */
} run_findings;

/* Holds no pointer. */
typedef struct {
    tuning tuning;
    uint64_t step_ps;   /* of the ordered form; 0 unless a run would use it */
    char declined[256]; /* why not, in the words of `plan` */
} plan_findings;

typedef struct {
    const char *folder; /* the workspace */
    service_options options;
    event_loop loop;
    device_facts device;
    run_findings last_run; /* zeros if it failed */
    arena *arena;
} session;

/* Sets `device`, and holds all later calls to it. */
MUST_USE bool session_choose_device(session *s, error *err);

MUST_USE bool session_plan(session *s, const job_order *order, plan_findings *out, error *err);

/* Fails unless the run ends as it was ordered to, with no worker replaced. */
MUST_USE bool session_run(session *s, const job_order *order, error *err);

/* Shows the resolved job to the visitor, in this process. */
MUST_USE bool session_visit(session *s, const job_order *order, const service_visitor *visitor,
                            error *err);

/* The job's folder among the results. */
const char *session_results(const session *s, const job_order *order);
