/* A job's `sweep`: how many points it has, and each one's name and values. */
#pragma once

#include "load/job_file.h"
#include "yaml/node.h"

typedef struct sweep_axis sweep_axis;

typedef struct {
    job_sweep shown; /* all but its entries */
    const node *written;
    const node *keys[LIMIT_SWEEP_PARAMS]; /* where each param is first named */
    sweep_axis *axes;                     /* by param; NULL for a list of points */
    uint64_t point_count;                 /* UINT64_MAX if that overflows */
} sweep;

/* Counts the points without making them. */
MUST_USE bool sweep_read(const char *name, const node *written, arena *a, sweep **out, error *err);

/* Fills in the name, sweep and values of `point_count` entries. The last param changes fastest. */
MUST_USE bool sweep_make_points(const sweep *s, arena *a, job_entry *entries, error *err);

/* The name that a point of `s` has if its params are written in the sweep's order, with the values
 * of `entry`, which may belong to another sweep or to none. */
const char *sweep_ordered_name(const job_sweep *s, const job_entry *entry, arena *a);

/* The param's position in the sweep, or NO_INDEX. Takes NULL for no sweep. */
uint32_t sweep_find_param(const job_sweep *s, const char *name);
