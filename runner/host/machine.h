/* What the machine has to give, and from that the limits that a job is planned against.
 * Nothing here writes to the machine. */
#pragma once

#include "base/log.h"
#include "plan/plan.h"

/* UINT64_MAX stands for no limit, or none that can be read. */
typedef struct {
    uint64_t ram_bytes;
    uint64_t available_bytes; /* RAM that can be had without swapping */
    uint64_t cgroup_bytes;    /* the lowest limit of this process's cgroup and its ancestors */
    const char *cgroup_file;  /* which set it, or NULL */
    /* The least that a limited cgroup has left; page cache counts as free. */
    uint64_t cgroup_free_bytes;
    const char *cgroup_free_folder;
} machine_memory;

/* `root` stands before /proc and /sys: "" for this machine, a mock tree in tests. */
machine_memory machine_memory_read(const char *root, arena *a);

/* For a folder that may not exist yet; UINT64_MAX if it cannot be learnt. */
uint64_t machine_free_disk_bytes(const char *folder);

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
