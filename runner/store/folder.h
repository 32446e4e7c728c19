/* The supervisor's side of a job's folder: whose results it holds, how far they reach, and how
 * they are discarded. Calls that change the folder need its lock (store/lock.h). The others only
 * read, and may be made while the job runs. docs/format.md describes the files. */
#pragma once

#include "base/file.h"
#include "base/log.h"
#include "model/identity.h"
#include "model/output_spec.h"
#include "store/lock.h"

/* Where things are --------------------------------------------------------------------------- */

/* "<folder>/u.npy"; for a series, its folder. */
path_text folder_output_path(const char *folder, const output_spec *output);

/* What a later job reads: the same, or for a series a pattern of its frames. */
path_text folder_output_files(const char *folder, const output_spec *output);

/* How far the results reach ------------------------------------------------------------------ */

typedef enum {
    STORED_NOTHING, /* no checkpoint: a run starts at step 0 */
    STORED_STOPPED,
    STORED_DONE,
} stored_stage;

typedef struct stored_progress stored_progress;

typedef struct {
    stored_stage stage;
    uint64_t step;
    bool ended;          /* a `stop` made that step the last */
    bool extendable;     /* more steps can follow: it has a checkpoint, and has not ended */
    int64_t recorded_at; /* seconds since 1970 */
    digest identity;
    const stored_progress *progress;
} folder_state;

/* Cheap: reads one small record, and no state or output. Results that were done but have lost a
 * file count as stopped. Fails with ERROR_INPUT on a newer format, or if checkpoints were recorded
 * and none can be read. An absent folder holds nothing.
 * `wanted` are the outputs that the job has now, or NULL for those that it had. Results that lack
 * one count as stopped too, and fail if they kept no checkpoint to make it from. */
MUST_USE bool folder_inspect_for(const file *folder, const output_list *wanted, arena *a,
                                 folder_state *state, error *err);
#define folder_inspect_in(folder, ...) folder_inspect_for(folder, NULL, __VA_ARGS__)
#define folder_inspect(path, ...) folder_inspect_in(FOLDER_AT(path), __VA_ARGS__)

/* Whether a job of `steps` steps has nothing left to do. Fails with ERROR_INPUT if the results are
 * past `steps`, or are done short of it and kept no checkpoint. */
MUST_USE bool folder_is_finished(const char *folder, const folder_state *state, uint64_t steps,
                                 bool *finished, error *err);

/* The last value, at `state->step`, of an output whose frames are one number; false if none. */
MUST_USE bool folder_last_value(const folder_state *state, const char *output_name, number *value);

/* What the job's files take now, so what a resumed run needs no more room for. */
uint64_t folder_disk_bytes(const char *path, output_list outputs, const folder_state *state);

/* Whose results they are --------------------------------------------------------------------- */

typedef struct {
    const char *folder;
    const identity *identity;
    const output_spec *outputs;
    uint32_t output_count;
    bool is_point;               /* the folder lies in its sweep's */
    const digest *kept_identity; /* as `folder_standing_of` gave it; may be NULL */
} folder_request;

/* An output that has not been there all along. If it has frames, it must list their steps. */
typedef struct {
    bool is_late;
    uint64_t frames;    /* that it holds */
    uint64_t next_step; /* the first that may add one */
} late_output;

/* What a job is to the results that it goes on with, whose outputs may differ. Without such
 * results, it is itself. */
typedef struct {
    digest identity;
    digest origin;        /* the same without outputs: all that decides the state */
    identity added;       /* the job's outputs that are no part of that identity */
    late_output *outputs; /* by output; NULL if none is late */
} folder_standing;

/* With `is_afresh`, the results are about to be discarded. */
folder_standing folder_standing_of(const folder_request *request, bool is_afresh, arena *a);

/* Whether this job may use the folder. Fails with ERROR_INPUT if it holds another identity's
 * results (naming what changed, and offering --restart), a newer format, or a file in an output's
 * place that no job wrote. A claim under which nothing was stored is in nobody's way, and outputs
 * may be added and removed. */
MUST_USE bool folder_check(const folder_request *request, error *err);

/* Checks likewise, then makes the folder this job's, durably. Comes before `results_open`. */
MUST_USE bool folder_claim(const folder_lock *lock, const folder_request *request, error *err);

/* Fails with ERROR_INPUT if discarding the results would take away one of these files, or a link on
 * the way to it. */
typedef struct {
    const char *path;
    const char *needed_by; /* `job "heat"` */
} needed_file;
MUST_USE bool folder_check_unneeded(const folder_request *request, const needed_file *files,
                                    uint32_t count, error *err);

/* --restart: deletes what the folder's job wrote and nothing else, and follows no link. If it is
 * interrupted the folder counts as empty, and the next claim completes it. */
MUST_USE bool folder_discard(const folder_lock *lock, const folder_request *request, error *err);

/* Verifying ---------------------------------------------------------------------------------- */

typedef struct {
    uint64_t files; /* 0 if nothing is stored */
    uint64_t bytes;
    uint64_t damaged_files;
    uint64_t unrecorded_bytes; /* written after the newest checkpoint, so with no checksum yet */
} verify_report;

/* Reads every stored byte. Logs an error that names each damaged file, and counts it; fails only
 * if the check itself cannot be made. An output that is not `wanted` any more may have been
 * deleted; NULL wants all that the job had. */
MUST_USE bool folder_verify(const char *folder, const output_list *wanted, const logger *log,
                            verify_report *report, error *err);

/* Reads one output's file. Fails with ERROR_INPUT unless it is as the finished job left it, with
 * `least_frames` or more. */
MUST_USE bool folder_verify_output(const char *folder, const folder_state *done,
                                   const char *output_name, uint64_t least_frames, error *err);
