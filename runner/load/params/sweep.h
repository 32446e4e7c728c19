/* A job's `sweep`: how many points it has, and each one's name and values. */
#pragma once

#include "expr/expr_compile.h"
#include "job/job.h"
#include "yaml/node.h"

typedef struct sweep_axis sweep_axis;

/* The points of a sweep are neighbours among the file's entries. */
typedef struct {
    const char *name;
    const char *params[LIMIT_SWEEP_PARAMS]; /* the swept ones, in written order */
    const node *keys[LIMIT_SWEEP_PARAMS];   /* where each is first named */
    bool is_text[LIMIT_SWEEP_PARAMS];
    uint32_t param_count;
    uint32_t first_entry;
    uint32_t entry_count; /* UINT32_MAX if that overflows */
    const node *written;
    const node *written_params; /* the job's; may be NULL */
    sweep_axis *axes;           /* by param; NULL for a list of points */
    expr_warnings *warnings;
} job_sweep;

/* A job, or a point of a sweep. */
typedef struct {
    const char *name;          /* "heat" or "heat/alpha=0.1,n=64" */
    const job_sweep *sweep;    /* NULL for a plain job */
    const char *const *values; /* by the sweep's params; NULL where a listed point leaves one out */
    index_list needs;          /* the entries that it reads or starts from: distinct, all earlier */
    uint32_t written;          /* its job's position under `jobs` */
    bool last_need_is_parent;  /* and nothing is read from that one */
    bool selected;             /* by --only and --set */
} job_entry;

/* From its name, `written`, `written_params` and `warnings`, counts the points without making them.
 */
MUST_USE bool sweep_read(job_sweep *s, arena *a, error *err);

/* Fills in the name, sweep and values of its entries. The last param changes fastest. */
MUST_USE bool sweep_make_points(const job_sweep *s, arena *a, job_entry *entries, error *err);

/* The name that a point of `s` has if its params are written in the sweep's order, with the values
 * of `entry`, which may belong to another sweep or to none. */
const char *sweep_ordered_name(const job_sweep *s, const job_entry *entry, arena *a);

/* The param's position in the sweep, or NO_INDEX. Takes NULL for no sweep. */
uint32_t sweep_find_param(const job_sweep *s, const char *name);
