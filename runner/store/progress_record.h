/* How far a job and its outputs had come: the record at the head of a checkpoint, and the one
 * that says "done". */
#pragma once

#include "base/hash.h"
#include "store/checksum.h"
#include "store/file_names.h"
#include "store/handover.h"
#include "store/record.h"

#define PROGRESS_MADE_ON_BYTES 512

typedef struct {
    output_spec spec; /* as far as `record_output` keeps it */
    uint64_t frames;
    uint64_t last_step;    /* of a series' last file */
    uint64_t series_bytes; /* of all its files, or of Zarr's whole chunks */
    uint64_t last_scalar;  /* the bits of the last value written */
    checksum_mark tracks[TRACK_COUNT];
    checksum_mark arrays[ZARR_MOST_ARRAYS]; /* of Zarr's values, chained over its chunks */
} output_progress;

typedef struct stored_progress {
    digest identity;
    checkpoint_mark mark;
    int64_t recorded_at;
    const char *made_on;
    output_progress *outputs;
    uint32_t output_count;
    /* Where it was read from. */
    uint64_t generation;
    record source;
} stored_progress;

/* Their subject is a `stored_progress`. */
extern const record_kind CHECKPOINT_RECORD, DONE_RECORD, FAILURE_RECORD, REMOVAL_RECORD;

/* The most that a record of that many outputs takes. */
uint64_t progress_bound_bytes(uint32_t output_count);

MUST_USE bool progress_read(const file *folder, uint64_t generation, arena *a, stored_progress *p,
                            error *err);
MUST_USE bool progress_read_from(const file *f, uint64_t generation, arena *a, stored_progress *p,
                                 error *err);

/* NULL if there is none. */
const output_progress *progress_find(const stored_progress *p, const char *output_name);
