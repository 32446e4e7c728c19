/* From budgets and what the machine has, the limits that a job is planned against. */
#pragma once

#include "base/log.h"
#include "host/machine.h"
#include "plan/plan.h"

typedef struct {
    const budget *own;          /* the job's, or the invocation's; may be NULL */
    const budget *cap;          /* the configuration's; may be NULL */
    const device_facts *device; /* may be NULL */
    machine_memory memory;
    uint64_t held_bytes;   /* RAM that this invocation holds now, and so counts as available */
    const char *results;   /* the folder whose disk counts; NULL leaves the disk out */
    uint64_t stored_bytes; /* what the job has there already, and so counts as free */
} machine_request;

typedef struct {
    plan_limit limits[12];
    uint32_t count;
    bool is_default;      /* nothing caps RAM, so the budget is 80% of what is available */
    uint64_t total_bytes; /* the run phase's budget: to share, and to show memory against */
    uint64_t build_bytes; /* the least of all that bounds the build phase: the builder's cap */
} machine_limits;

machine_limits machine_limits_for(const machine_request *request);

/* Says the default budget aloud, if it applies. Call it once an invocation. */
void machine_announce_default(const machine_limits *limits, const logger *log);
