/* How a job stands, for whoever asks, on any machine that sees the results folder.
 * The lock and the checkpoints are the truth. The status file adds what only the supervisor
 * knows: live figures, and why a job was refused or failed. */
#pragma once

#include "base/json.h"
#include "store/folder.h"

/* Often enough for a reader; the supervisor also writes at each change of state. */
#define STATUS_INTERVAL_NS SECOND_NS

typedef enum {
    STATE_PENDING,
    STATE_RUNNING,
    STATE_STOPPED,
    STATE_DONE,
    STATE_REFUSED,
    STATE_FAILED,
    STATE_COUNT,
} job_state;

const char *job_state_name(job_state state);

/* Zeros and NULLs stand for what is not known. */
typedef struct {
    const char *name;
    job_state state;
    const char *activity; /* while running but not stepping: "building", "checkpoint", ... */
    const char *device;
    uint64_t step;
    uint64_t steps;
    double steps_per_second;
    uint64_t left_ns;
    bool may_stop_early; /* so `left_ns` is only a bound */
    uint64_t memory_bytes;
    uint64_t peak_memory_bytes;
    uint64_t gpu_memory_bytes; /* the GPU's part of it, where the system tells */
    uint64_t peak_gpu_memory_bytes;
    uint64_t budget_bytes;
    uint64_t checkpoint_step;
    uint64_t checkpoint_unix_s; /* 0 if there is no checkpoint */
    uint64_t replacements;      /* of workers */
    const char *reason;         /* why it is refused, failed or unreadable: the whole message */
    digest holds_for;           /* of the job that was refused or failed */
    /* Filled by `status_write`. */
    const char *host;
    uint64_t pid;
    uint64_t updated_unix_s;
} job_status;

/* A new reference: what `status --json` prints, and the status file holds. Every key is always
 * there; what is not known is null. */
json_t *status_to_json(const job_status *status);

/* Takes the step and, if there is one, the checkpoint from what a folder has stored. */
void status_take_stored(job_status *status, const folder_state *stored);

/* Replaces the job's status file by rename; only FAILED is synced. `lock` is the job's, and may be
 * NULL for REFUSED, which makes no folder for the job. Any other state takes an
 * earlier refusal away. Keeps no memory. */
MUST_USE bool status_write(const char *results_folder, const folder_lock *lock,
                           const job_status *status, error *err);

/* What the status file alone says: for the lock's holder, to learn of an earlier failure and of
 * the replacements so far. PENDING if there is no such file, or no sound one. */
job_status status_recorded(const char *results_folder, const char *name, arena *a);

/* The state of a job of `steps` steps, from the lock, the checkpoints and the status file.
 * `outputs` may be NULL for those that it had. A refusal or failure is the last run's. `stored` is
 * what the folder holds; that is nothing while the job runs. Disturbs no run, and writes nothing.
 */
job_status status_read(const char *results_folder, const char *name, uint64_t steps,
                       const output_list *outputs, arena *a, folder_state *stored);
