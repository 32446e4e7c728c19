/* Whether a job has anything left to do, and whether it may. Neither call takes the folder's lock
 * or changes the folder. */
#pragma once

#include "admit/prepare.h"
#include "supervisor/device_choice.h"

/* Loads the job, and looks at what its folder holds. Needs no device. Fails if that is another
 * job's, or damaged (both set `blames_results`), and with ERROR_JOB if the job has failed and stays
 * so. */
MUST_USE bool admission_review(prepared *p, bool *finished, error *err);

/* For a job that is loaded: whether a run would turn it away for what its folder holds. If so,
 * `err` is what the run would say. */
bool admission_refuses_results(prepared *p, error *err);

typedef enum {
    ADMIT_TO_COUNT, /* counts the job among its peers */
    ADMIT_TO_PLAN,  /* tunes it */
    ADMIT_TO_CHECK, /* counts it, and takes its identity */
    ADMIT_TO_START, /* takes its identity, and tunes it */
} admission_purpose;

/* Arithmetic first, then the inputs, the build and the real plan. */
MUST_USE bool admission_decide(prepared *p, const device_facts *facts, admission_purpose purpose,
                               error *err);

/* The devices that the job may run on, the best first. */
MUST_USE bool admission_devices(prepared *p, device_matches *out, error *err);

/* What its `device` says, or else the machine's configuration; may be NULL. */
const char *admission_device_wish(const prepared *p);
