/* What a loaded job file keeps for resolving its entries. */
#pragma once

#include "base/name_table.h"
#include "load/fields.h"
#include "load/sweep.h"

/* An input that is another job's output. */
typedef struct {
    const node *job;
    const node *output;
} written_link;

/* An item of `jobs`. */
typedef struct {
    const char *name;
    const node *map;
    sweep *sweep; /* NULL for a plain job */
    uint32_t first_entry;
    uint32_t entry_count;
    written_link *links;
    uint32_t link_count;
    digest digest;
} written_job;

/* A --set. */
typedef struct {
    const char *name;
    node value; /* its place is the option itself */
} setting;

/* An output, as a later job needs to know it. */
typedef struct {
    output_spec spec;
    element_type element; /* a vector where the frame's last axis is its lanes */
    uint64_t frames;      /* UINT64_MAX where only the run will tell */
} known_output;

typedef struct {
    const known_output *items; /* NULL until the entry has been resolved for them */
    uint32_t listed_in;        /* the last search through the entries that came by */
} known_outputs;

struct job_file_inside {
    arena arena;
    written_job *jobs;
    uint32_t job_count;
    name_table job_names;
    job_entry *entries;
    name_table entry_names;
    name_table reordered_points; /* by `sweep_ordered_name`, where that is not their name */
    setting *settings;
    uint32_t setting_count;
    const char *device_override;
    known_outputs *outputs; /* by entry; NULL if no job reads another's output */
    uint32_t search_count;
};

const written_job *written_job_of(const job_file *jobs, uint32_t entry);

/* The last --set of this name, or NULL. */
const setting *setting_find(const job_file *jobs, const char *name);

/* Takes in --set and --only, and marks the entries that they select. */
MUST_USE bool selection_apply(job_file *jobs, const job_overrides *overrides, error *err);

/* Checks every link, and gives each entry its `needs`. */
MUST_USE bool links_connect(job_file *jobs, error *err);

/* The entry that `reader` means by a job's name. A sweep's name means the point whose values are
 * the reader's own. */
MUST_USE bool link_target(const job_file *jobs, uint32_t reader, const node *name, uint32_t *out,
                          error *err);
