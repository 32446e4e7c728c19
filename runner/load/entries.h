/* What a loaded job file holds: its jobs as they are written, and an entry for each job or point of
 * a sweep. */
#pragma once

#include "base/name_table.h"
#include "load/params/sweep.h"

/* What the command line lays over the file. All of it is copied; zeros change nothing. */
typedef struct {
    const char *const *sets; /* a param or `steps`: "n=2048" for all jobs, "heat.n=2048" for one */
    uint32_t set_count;
    const char *const *only; /* names of jobs, sweeps or points */
    uint32_t only_count;
    budget budget; /* each part that has an origin replaces the top level's */
    const char *device;
    uint64_t most_bytes; /* a file that takes more to load is ERROR_REFUSED */
    const logger *log;   /* for warnings; it is not copied, and must outlive the file */
    const char *text;    /* the file's bytes, where they came from standard input */
    uint64_t text_bytes;
} job_overrides;

/* An input that is another job's output, or a `start` from its state. */
typedef struct {
    const node *job;
    const node *output; /* NULL for a `start` */
} written_link;

/* An item of `jobs`. */
typedef struct {
    const char *name;
    const node *map;
    job_sweep *sweep; /* NULL for a plain job */
    uint32_t first_entry;
    uint32_t entry_count;
    written_link *links; /* a `start` is the last */
    uint32_t link_count;
    digest digest;
} written_job;

/* Entries that follow each other. */
typedef struct {
    uint32_t first, count;
} entry_range;

/* A --set. */
typedef struct {
    const char *scope; /* the job, sweep or point that it names; NULL for all */
    entry_range entries;
    const char *name;
    node value; /* its place is the option itself */
} setting;

/* An output, as a later job needs to know it. */
typedef struct {
    output_spec spec;
    element_type element; /* a vector where the frame's last axis is its lanes */
    uint64_t frames;      /* UINT64_MAX where only the run will tell */
    uint64_t most_frames; /* then: a bound, wherever the job starts */
} known_output;

typedef struct {
    const known_output *items; /* NULL until the entry has been resolved for them */
    uint64_t last_step;
    bool ends_there;    /* for certain */
    uint32_t listed_in; /* the last search through the entries that came by */
} known_outputs;

#define INPUT_HASHES_KEY "x-inputs"

typedef struct {
    const char *path;         /* as given */
    const char *folder;       /* the file's; "." for a bare name */
    const char *results;      /* usable from the working folder */
    const char *device;       /* --device, else the top level's, else NULL */
    budget budget;            /* the top level's, under the overrides */
    const node *input_hashes; /* by path, in the copy that results keep of their job; or NULL */
    job_entry *entries;
    uint32_t entry_count;

    /* The rest is for load/ alone. */
    arena arena;
    written_job *written;
    uint32_t job_count;
    name_table job_names, entry_names;
    name_table reordered_points; /* by `sweep_ordered_name`, where that is not their name */
    setting *settings;
    uint32_t setting_count;
    bool overrides_device;
    known_outputs *outputs; /* by entry; NULL if no job reads another's output */
    uint32_t search_count;
    expr_warnings *warnings;
} job_file;

/* The entry with this full name, or NO_INDEX; in constant time. */
static inline uint32_t job_file_find(const job_file *jobs, const char *name) {
    return name_table_find(&jobs->entry_names, name);
}

static inline const node *written_map_of(const job_file *jobs, uint32_t entry) {
    return jobs->written[jobs->entries[entry].written].map;
}

/* The --set of this name that holds for the entry: the narrowest, and of those the last. Or NULL.
 */
const setting *setting_find(const job_file *jobs, uint32_t entry, const char *name);

/* Takes in --set and --only, and marks the entries that they select. */
MUST_USE bool selection_apply(job_file *jobs, const job_overrides *overrides, error *err);

/* Checks every link, and gives each entry its `needs`. */
MUST_USE bool links_connect(job_file *jobs, error *err);

/* The entry that `reader` means by a job's name. A sweep's name means the point whose values are
 * the reader's own. */
MUST_USE bool link_target(const job_file *jobs, uint32_t reader, const node *name, uint32_t *out,
                          error *err);
