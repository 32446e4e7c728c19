/* Runs an admitted job in this process, and warms one up for the builder. Both open the device,
 * so they belong in a child of the supervisor that has blocked the stop signals. */
#pragma once

#include "base/log.h"
#include "device/gpu_meter.h"
#include "fusion/form.h"
#include "input/input.h"
#include "model/engine_link.h"
#include "plan/plan.h"
#include "store/lock.h"

typedef struct {
    uint32_t stage;
    launch_range range;
} stage_launch;

/* Where the state lies with which a job that has `start` begins. */
typedef struct {
    const char *folder; /* NULL while there is none */
    uint64_t step;
    digest_text origin; /* that those results must have; "" for any */
} first_state;

/* A job that has been built and bound for a device. */
typedef struct {
    const job *job;
    const device_facts *device;
    const program_source *source;
    const program_binding *binding;
    const form_choice *forms;     /* NULL for plain launches */
    uint64_t forms_cost_limit_ns; /* the time that they save the job; 0 if any cost will do */
    const stage_launch *met;      /* variants to compile, beside those that can be foreseen */
    uint32_t met_count;
    /* The file that a buffer or `read` stage takes: a path of the job's, or an earlier job's
     * output. By buffer and by stage id; NULL for the others. */
    const char *const *buffer_paths;
    const char *const *stage_paths;
    /* What their checks found, likewise, and the memory that all their decoders take. */
    const data_room *buffer_rooms, *stage_rooms;
    uint64_t decoder_bytes;
    uint64_t library_bytes; /* the part that `read` stages do not hold before step 0 */
    /* What those files must hold, likewise; NULL for a run that stores nothing. */
    data_proof *buffer_proofs, *stage_proofs;
    first_state first_state;
    const logger *log;
    engine_link *link;
} engine_job;

static inline form_subject forms_subject(const engine_job *what) {
    return (form_subject){what->job, what->device, what->source, what->binding};
}

/* The threads that may make or read a buffer's contents. On a CPU device the job keeps to the cores
 * that its kernels have. */
static inline uint32_t engine_host_threads(const device_facts *facts) {
    return facts->kind == DEVICE_KIND_CPU ? facts->compute_units : UINT32_MAX;
}

/* How a buffer's or a `read` stage's input is asked of the store. */
data_request engine_input_request(const job_input *input, const char *path,
                                  const job_buffer *buffer);

/* Fills `request->needs` from the layers that the engine drives, and makes the plan.
 * Calls no OpenCL. */
void engine_plan(plan_request *request, arena *a, plan *out);

/* Warm-up ------------------------------------------------------------------------------------ */
/* A driver may compile a kernel again for each way in which it is launched. A warm-up launches
 * each such variant once on blank buffers: on a CPU over a few work-groups, on a GPU that PoCL
 * drives over its whole range, and on other GPUs not at all. The first one fills the driver's
 * cache; a second, in a fresh process, measures what a worker will hold. Blank data may crash a
 * sound kernel or never let it end. By then the variant is compiled, so that is no fault of the
 * job's: `link->variant` names it, and the warm-up is run again with it skipped. */

/* With the kernels loaded, and no buffers. */
typedef struct {
    uint64_t resident_bytes;
    uint64_t gpu_bytes; /* 0 where nothing tells */
    fft_memory fft;     /* which a worker will take besides */
} driver_reading;

/* Equal for jobs of one source that launch the same variants. Calls no OpenCL. */
digest engine_variants_key(const engine_job *what);

/* Up to `most` launches that are not compiled yet, and whose `local` is nearest to this one's. */
uint32_t engine_guess_launches(const engine_job *what, const stage_launch *met, stage_launch *out,
                               uint32_t most);

MUST_USE bool engine_warm_up(const engine_job *what, index_list skipped, driver_reading *out,
                             error *err);

/* Running ------------------------------------------------------------------------------------ */

/* An open device, which takes one job after another. */
typedef struct {
    arena arena;
    device *device;
    gpu_meter *meter; /* NULL where nothing tells */
    uint64_t jobs_run;
    bool has_failed; /* so any call may hang, and only the end of the process frees its memory */
} engine_device;

/* Close it, whether this succeeds or not. It must not move. */
MUST_USE bool engine_device_open(engine_device *on, const device_facts *facts, bool is_metered,
                                 error *err);
void engine_device_close(engine_device *on, engine_link *link);

/* Looks on while the device is idle. `memory` is by buffer: what each name holds, kept up to date
 * through swaps. A failure ends the run. */
typedef struct {
    bool (*allocated)(void *context, device *d, device_memory *const *memory, error *err);
    /* After each stage of a careful step. */
    bool (*performed)(void *context, const job_stage *stage, uint64_t step, error *err);
    void *context;
} engine_observer;

typedef struct {
    engine_device *on; /* NULL opens one for this job alone */
    const plan *plan;
    const char *folder;      /* the job's own; NULL runs from the start and stores nothing */
    const folder_lock *lock; /* on that folder */
    digest identity;
    uint64_t steps;        /* the job's, or fewer for a trial */
    uint64_t growth_bytes; /* how far memory may grow past the plan's; half of it ends the worker */
    /* Steps from the first up to the second wait after every stage, so that a crash leaves its
     * stage in the link. Step 0 takes in `setup`, and `steps` takes in `finish`. */
    uint64_t careful_from, careful_until;
    uint64_t checkpoint_at;          /* a step that gets a checkpoint of its own; 0 for none */
    const engine_observer *observer; /* may be NULL */
    bool profile;
} engine_order;

typedef enum {
    OUTCOME_DONE,
    OUTCOME_STOPPED, /* as asked; with a checkpoint, unless they are off or no step could run yet */
    OUTCOME_GREW,    /* it left a checkpoint, and a fresh worker should go on from there */
    OUTCOME_STALE,   /* the driver holds more than was measured, so nothing ran */
    OUTCOME_MET_VARIANT, /* that no builder has compiled; a fresh worker goes on once one has */
} engine_outcome;

/* Holds no pointer. */
typedef struct {
    engine_outcome outcome;
    uint64_t step;
    uint64_t launches;
    uint64_t batches;
    uint64_t transfers;
    uint64_t grown_bytes; /* since the first launch, on the host and the GPU together */
    uint64_t gpu_grown_bytes;
    uint64_t loop_ns;
    uint64_t disk_wait_ns;
    uint64_t checkpoint_ns;
    bool is_clean; /* the job is done, and the process holds no more than a fresh one would */
    stage_launch met;
} engine_report;

/* Resumes from the folder's newest checkpoint, if it has one, and says so in the log. Gives
 * back all that the job took, unless the device has failed. */
MUST_USE bool engine_run(const engine_job *what, const engine_order *order, engine_report *report,
                         error *err);
