/* A job file that is open, and how far each of its entries has come. An entry costs a few dozen
 * bytes; a job is resolved only while it is looked at or runs. */
#pragma once

#include "base/files/file_stamp.h"
#include "model/identity.h"
#include "source/source.h"
#include "supervisor/listing.h"
#include "supervisor/start_step.h"
#include "supervisor/supervisor.h"

typedef enum {
    ENTRY_ASIDE, /* not selected, and not known to be done */
    ENTRY_WAITING,
    ENTRY_RUNNING,
    ENTRY_DONE,
    ENTRY_OVER, /* it is not done, and this reading of the file has no more to do with it */
} entry_state;

typedef struct {
    entry_state state;
    bool is_needed;   /* a selected job reads its output, directly or through others */
    bool has_product; /* its identity is known */
    bool has_state;   /* a checkpoint of its own, so it needs no parent */
    bool restarted;
    bool remeasure;         /* the cached findings proved wrong */
    bool remeasured;        /* and no step has been made since */
    bool told_dependent;    /* that its `independent` or `halo` is false */
    uint32_t peers;         /* 1 + the index of its set of them (admit/peers.h); 0 for none */
    uint64_t checkpoint_at; /* the step in which a worker last met a new variant */
    digest product;         /* what its outputs are: its identity and its steps */
    digest origin;          /* what its states are: its identity without outputs */
    identity *added;        /* its outputs that this leaves out, if it is needed and has any */
} entry_record;

/* A data file, as it was when the first job that reads it was checked. */
typedef struct {
    const char *path;
    digest contents;
} checked_input;

/* A loaded source, which the neighbours in a sweep share. */
typedef struct {
    arena arena;
    uint32_t users;
    digest wanted;
    program_source source;
    name_table names; /* in it; zeros until they are needed */
} shared_source;

typedef struct {
    supervisor *supervisor;
    arena arena;
    job_file *file;
    const char *label;
    const char *results;
    data_prober prober;
    start_steps start_steps;
    entry_record *records;
    uint64_t kept_bytes;
    shared_source *last_source;
    stamp_set *named; /* the kernels, headers and data files of its jobs; NULL but in a watcher */
    checked_input *inputs;
    uint32_t input_count;
    name_table peer_keys; /* each set of peers, with its index */
    uint64_t *peer_steps;
    uint32_t peer_set_count;
} workload;

/* What reading may take under this budget, beside `held_bytes` and what is kept. 0 for any. */
uint64_t workload_room_bytes(const supervisor *s, const budget *own, uint64_t held_bytes);

MUST_USE bool workload_open(supervisor *s, const listed_file *listed, workload **out, error *err);

/* Takes NULL. */
void workload_close(workload *w);

/* The entry's name, behind the file's label if it has one. */
const char *workload_shown_name(const workload *w, uint32_t entry, arena *a);

/* Whether --restart is yet to discard the entry's results. */
bool workload_starts_afresh(const workload *w, uint32_t entry);

/* Whether both entries are points of one sweep. */
bool workload_same_sweep(const workload *w, uint32_t a, uint32_t b);

/* The source of `j`, which is the entry resolved. Give it back through `shared_source_release`. */
MUST_USE bool workload_source(workload *w, uint32_t entry, const job *j, uint64_t job_bytes,
                              shared_source **out, error *err);

/* Takes NULL. */
void shared_source_release(shared_source *shared);
