/* A job file, read and checked as far as it can be without resolving a job: its syntax, its keys,
 * its names, its sweeps and which job reads from which. Jobs are resolved one at a time, so a
 * sweep costs a name for each point and no more. To check the whole file, resolve every entry. */
#pragma once

#include "load/entries.h"

/* `overrides` may be NULL. A name in them that the file does not know is bad input. */
MUST_USE bool job_file_load(const char *path, const job_overrides *overrides, job_file **out,
                            error *err);

/* The same, for a file's bytes that are already in memory. */
MUST_USE bool job_file_parse(const char *path, const void *bytes, size_t length,
                             const job_overrides *overrides, job_file **out, error *err);

/* The top level's budget, under the overrides, for the memory of the file's text alone. */
budget job_file_peek_budget(const char *path, const job_overrides *overrides, arena *a);

/* Jobs point into their file, so this ends them too. Takes NULL. */
void job_file_close(job_file *jobs);

/* Of what is written for the entry, with its overrides, budget and device. A comment, the layout
 * and other jobs do not change it. Unlike an identity, it reads no other file. */
digest job_entry_digest(const job_file *jobs, uint32_t entry);

/* What a data file says of itself. */
typedef struct {
    scalar_type scalar;
    shape shape;
    bool is_complex; /* `scalar` is then the real type, and `shape` has a last axis of 2 */
    bool has_fields;
    bool is_raw;     /* it says nothing, and `shape` counts its bytes */
    bool is_picture; /* a single one, which is its own only frame */
} probed_data;

/* Asked only about a buffer that leaves out its `type` or `shape`, and about a file with which the
 * job ends. It fails, as bad input, for one that is missing. */
typedef struct {
    bool (*probe)(void *context, const job_input *input, probed_data *out, error *err);
    void *context;
    /* Asked about a `start` whose step the file does not tell. It sets `step` only if it finds it,
     * and may be NULL. */
    bool (*find_step)(void *results, uint32_t entry, const job_start *start, uint64_t *step);
    void *results;
} data_prober;

/* Checks and resolves one entry, selected or not, into `a`. The file remembers the outputs of the
 * entries that others need, so a chain of jobs costs no more than its length. */
MUST_USE bool job_resolve(job_file *jobs, uint32_t entry, const data_prober *prober, arena *a,
                          const job **out, error *err);
