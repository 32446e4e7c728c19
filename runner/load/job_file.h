/* A job file, read and checked as far as it can be without resolving a job: its syntax, its keys,
 * its names, its sweeps and which job reads from which. Jobs are resolved one at a time, so a
 * sweep costs a name for each point and no more. To check the whole file, resolve every entry. */
#pragma once

#include "base/hash.h"
#include "job/job.h"

/* What the command line lays over the file. All of it is copied; zeros change nothing. */
typedef struct {
    const char *const *sets; /* "n=2048": a param of every job that has it, or `steps` */
    uint32_t set_count;
    const char *const *only; /* names of jobs, sweeps or points */
    uint32_t only_count;
    budget budget; /* each part that has an origin replaces the top level's */
    const char *device;
} job_overrides;

/* Of one of the `sets`. */
bool setting_is_steps(const char *written);

/* The points of a sweep are neighbours among the entries. */
typedef struct {
    const char *name;
    const char *const *params; /* the swept ones, in written order */
    uint32_t param_count;
    uint32_t first_entry;
    uint32_t entry_count;
} job_sweep;

/* A job, or a point of a sweep. */
typedef struct {
    const char *name;          /* "heat" or "heat/alpha=0.1,n=64" */
    const job_sweep *sweep;    /* NULL for a plain job */
    const char *const *values; /* by the sweep's params; NULL where a listed point leaves one out */
    index_list needs;          /* the entries whose outputs it reads: distinct, and all earlier */
    bool selected;             /* by --only and --set */
} job_entry;

typedef struct job_file_inside job_file_inside;

typedef struct {
    const char *path;    /* as given */
    const char *folder;  /* the file's; "." for a bare name */
    const char *results; /* usable from the working folder */
    const char *device;  /* --device, else the top level's, else NULL */
    budget budget;       /* the top level's, under the overrides */
    const job_entry *entries;
    uint32_t entry_count;
    job_file_inside *inside;
} job_file;

/* `overrides` may be NULL. A name in them that the file does not know is bad input. */
MUST_USE bool job_file_load(const char *path, const job_overrides *overrides, job_file **out,
                            error *err);

/* The same, for a file's bytes that are already in memory. */
MUST_USE bool job_file_parse(const char *path, const void *bytes, size_t length,
                             const job_overrides *overrides, job_file **out, error *err);

/* Jobs point into their file, so this ends them too. Takes NULL. */
void job_file_close(job_file *jobs);

/* The entry with this full name, or NO_INDEX; in constant time. */
uint32_t job_file_find(const job_file *jobs, const char *name);

/* Of what is written for the entry, with its overrides, budget and device. A comment, the layout
 * and other jobs do not change it. Unlike an identity, it reads no other file. */
digest job_entry_digest(const job_file *jobs, uint32_t entry);

/* What a data file says of itself. */
typedef struct {
    scalar_type scalar;
    shape shape;
    bool is_complex; /* `scalar` is then the real type, and `shape` has a last axis of 2 */
} probed_data;

/* Asked only about a buffer that leaves out its `type` or `shape`. It fails, as bad input, for a
 * file that is missing or does not tell. */
typedef struct {
    bool (*probe)(void *context, const char *path, probed_data *out, error *err);
    void *context;
} data_prober;

/* Checks and resolves one entry, selected or not, into `a`. The file remembers the outputs of the
 * entries that others need, so a chain of jobs costs no more than its length. */
MUST_USE bool job_resolve(job_file *jobs, uint32_t entry, const data_prober *prober, arena *a,
                          const job **out, error *err);
