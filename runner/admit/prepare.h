/* One job on its way from the file to a worker. Each step fills in its part and changes nothing
 * on disk but the cache. They come in the order in which they stand here. */
#pragma once

#include "admit/parent.h"
#include "store/folder.h"
#include "supervisor/workload.h"
#include "tuner/tuning.h"

typedef struct {
    arena arena;
    supervisor *supervisor;
    workload *workload;
    uint32_t entry;
    entry_record *record;
    const char *name;    /* as it is shown */
    const char *subject; /* `job "heat"` */
    const char *folder;
    const job *job;

    shared_source *source;
    digest holds_for;    /* changes with what is written for the job, and with its kernels */
    uint64_t own_bytes;  /* what the job and its source take in the supervisor */
    uint64_t heap_bytes; /* all that a child inherits and counts again, rounded */

    bool inputs_checked;
    const char **buffer_paths;
    const char **stage_paths;
    data_room *buffer_rooms, *stage_rooms;
    data_proof *buffer_proofs, *stage_proofs;
    bool identified;
    identity identity;
    starting_state starting_state; /* the part of it that `start` gives */
    digest kept_identity; /* that of its results, which may have begun with other outputs */
    folder_state stored;
    bool blames_results; /* the failure is not the job file's */

    digest assumed_devices; /* as `device_list_assumption` gives it */
    device_facts device;
    machine_limits limits;
    machine_limits shared_limits; /* the file's, which jobs side by side share */
    plan plan;

    /* From the builder. `what.binding` is NULL until then. */
    engine_job what;
    program_binding binding;
    driver_share driver;
    tuning tuning;
    digest driver_cache_key;
    uint64_t signatures_build_bytes;
} prepared;

/* Close it, whether the rest succeeds or not. */
prepared *prepare_open(workload *w, uint32_t entry);
void prepare_close(prepared *p);

/* Opens each selected entry in turn, and with `producers` those that they read from, and calls
 * `take`. Its failures are logged; after bad input the rest of that sweep is left out, since it
 * would say the same. Gives their exit status, or EXIT_STOPPED if a stop cut it short. */
typedef bool prepared_taker(void *context, prepared *p, error *err);
exit_status prepare_each(workload *w, bool producers, prepared_taker *take, void *context);

MUST_USE bool prepare_resolve(prepared *p, error *err);
MUST_USE bool prepare_source(prepared *p, error *err);

/* For a job that has `start`. */
branch prepare_branch(prepared *p);

/* Finds the inputs' paths and checks the files and the parent, once. */
MUST_USE bool prepare_inputs(prepared *p, error *err);

/* Fills `stored` from the job's folder. */
MUST_USE bool prepare_stored(prepared *p, const file *folder, error *err);

/* Leaves `identified` false if the identity of a job that it reads from is not known. Outputs that
 * the results have lacked then list their steps, in a new `job`. */
MUST_USE bool prepare_identity(prepared *p, error *err);
folder_request prepare_folder_request(prepared *p);

/* For a job that is identified and about to start: verifies the outputs of earlier jobs that it
 * will read, finds its parent's state, and holds its worker to the bytes of all its inputs. */
MUST_USE bool prepare_proofs(prepared *p, error *err);

/* Takes the limits as they are now, and makes the plan that needs no builder: a lower bound. */
void prepare_estimate(prepared *p, const device_facts *facts);

/* Makes the plan again, with `driver`. Unless the job is bound, scratch buffers are taken to be
 * in use wherever a kernel might name them. */
void prepare_plan(prepared *p);

uint64_t prepare_supervisor_bytes(const prepared *p);
