/* The names of the files within a job's folder, and their headers. docs/format.md lists them. */
#pragma once

#include "base/file.h"
#include "output/zarr.h"

#include <limits.h>

#define LAYOUT_REPORT "job.json"
#define LAYOUT_REPORT_BYTES (256 * MIB) /* the most that is read */
#define LAYOUT_HIDDEN ".clrunner"
#define LAYOUT_LOCK LAYOUT_HIDDEN "/lock"
#define LAYOUT_STATUS LAYOUT_HIDDEN "/status.json"
#define LAYOUT_SUMMARY_NOTE LAYOUT_HIDDEN "/summary"
#define LAYOUT_CLAIM LAYOUT_HIDDEN "/claim"
#define LAYOUT_DISCARDING LAYOUT_HIDDEN "/discarding"
#define LAYOUT_NEWEST LAYOUT_HIDDEN "/newest"
#define LAYOUT_DONE LAYOUT_HIDDEN "/done"
#define LAYOUT_FAILED LAYOUT_HIDDEN "/failed"
#define LAYOUT_SOURCE LAYOUT_HIDDEN "/source"
#define LAYOUT_CHECKPOINT LAYOUT_HIDDEN "/checkpoint."
#define LAYOUT_CHECKPOINT_DRAFT LAYOUT_CHECKPOINT "part"
#define LAYOUT_FRAME_DRAFT LAYOUT_HIDDEN "/picture.part"

/* The record that a job is done counts as the last of all its checkpoints. */
#define GENERATION_DONE UINT64_MAX
/* The state at which a `require` failed is stored as a checkpoint is, and never counts as one. */
#define GENERATION_FAILED (UINT64_MAX - 1)

/* With room for a folder and an entry of it. */
typedef struct {
    char text[LIMIT_NAME_BYTES + 1 + NAME_MAX + 1];
} file_name;

PRINTF_LIKE(1, 2) file_name layout_name(const char *format, ...);

/* An output has up to two files that grow: its data (for a series, the index), and its steps.
 * For Zarr the first is the group's metadata, of which no byte is recorded. */
typedef enum { TRACK_DATA, TRACK_STEPS, TRACK_COUNT } track;

static inline uint32_t layout_track_count(const output_spec *output) {
    return output->lists_steps ? TRACK_COUNT : 1;
}

typedef struct {
    file_name name;
    file_name draft;   /* where it is written until it is fit to be seen */
    file_name visible; /* what a user sees of it */
    /* Such a track is a hidden index, and what is visible is a folder, with a file a frame. */
    bool is_series;
    const output_spec *contents; /* the track as an output of its own */
    uint64_t header_bytes;
    format_stop stop;
} track_layout;

/* What follows a file's recorded bytes. */
static inline uint64_t layout_tail_bytes(format_stop stop) {
    return stop.stays ? stop.size_bytes : 0;
}

/* False where a finished output of so many frames has no such file. */
static inline bool layout_has_track(const output_spec *output, track which, uint64_t frames) {
    return which == TRACK_STEPS || frames > 0 || !output_has(output, FORMAT_NEEDS_A_FRAME);
}

track_layout layout_track(const output_spec *output, track which);

/* Of no bytes for a format that has none. */
format_header layout_header(const output_spec *contents, uint64_t frames);

file_name layout_frame(const output_spec *series, uint64_t step);
file_name layout_checkpoint(uint64_t generation);

/* From a listing's name. False for any that those two do not give. */
MUST_USE bool layout_frame_step(const char *name, const output_spec *series, uint64_t *step);
MUST_USE bool layout_checkpoint_generation(const char *name, uint64_t *generation);
