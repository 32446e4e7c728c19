/* What all the jobs of one invocation share. */
#pragma once

#include "base/files/file_stamp.h"
#include "process/events.h"
#include "supervisor/cache_guard.h"
#include "supervisor/machine_limits.h"
#include "supervisor/service_options.h"

/* What a driver is given to load, and to list or open its devices. */
#define DRIVER_START_NS (120 * SECOND_NS)

typedef struct {
    const service_options *options;
    const logger *log;
    arena arena;
    machine_config config; /* the options', until it is read again */
    cache cache;
    cache warned; /* the data files that were warned of, apart so that answers do not evict them */
    const char *driver_cache;
    cache_guard *cache_guard;
    bool has_children; /* otherwise nothing below is used, and nothing is written to the cache */
    event_loop loop;

    device_facts *devices;
    uint32_t device_count; /* as last listed */
    bool has_listed;
    bool list_is_assumed;
    bool listing_failed;
    error listing_failure;
    uint64_t named_devices; /* a bit for each that the log has named */

    /* The supervisor's own memory: what it started with, and the files and jobs that it keeps.
     * A child has the second part in its own resident memory too. */
    uint64_t base_bytes;
    uint64_t kept_bytes;

    /* The running jobs, which a builder must fit beside. */
    uint64_t reserved_bytes;
    uint64_t workers_bytes;
    job_status building; /* its name is NULL while no builder runs */
    /* A builder may wait for as long as a job runs, and calls this meanwhile, unless it is NULL.
     * It gives the time when it must be called again. */
    uint64_t (*keep_watch)(void *context);
    /* Gets the files that a job file has named, when a reading of it ends. May be NULL. */
    void (*watch_named)(void *context, const char *path, const stamp_list *named);
    void *watch_context;

    machine_memory memory;
    uint64_t memory_held_bytes;
    uint64_t memory_read_ns;
    arena memory_arena;
    bool budget_announced;
    digest last_failure;
} supervisor;

/* Close it, whether this succeeds or not. With children, the stop signals are blocked. */
MUST_USE bool supervisor_open(supervisor *s, const service_options *options, bool has_children,
                              error *err);
void supervisor_close(supervisor *s, bool unblock_signals);

/* As `cache_guard_leave`, with the size that is configured. A stop does not wait for it. */
void supervisor_leave_cache(supervisor *s, const cache_need *needs, uint32_t count);

/* The limits on `own` budget now; their texts are in `a`. `results` and `device` may be NULL. */
machine_limits supervisor_limits(supervisor *s, const budget *own, const device_facts *facts,
                                 const char *results, uint64_t stored_bytes, arena *a);

/* Logs it, unless it is what was logged last or comes of the stop. Gives its exit status. */
exit_status supervisor_report(supervisor *s, const error *err);
