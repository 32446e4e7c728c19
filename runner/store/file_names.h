/* The names of the files in a job's folder, and their headers. docs/format.md lists them. */
#pragma once

#include "base/file.h"
#include "output/output_format.h"

#define LAYOUT_HIDDEN ".clrunner"
#define LAYOUT_REPORT "job.json"

/* In the hidden subfolder. */
#define LAYOUT_LOCK "lock"
#define LAYOUT_CLAIM "claim"
#define LAYOUT_DISCARDING "discarding"
#define LAYOUT_NEWEST "newest"
#define LAYOUT_DONE "done"
#define LAYOUT_CHECKPOINT_DRAFT "checkpoint.part"
#define LAYOUT_FRAME_DRAFT "picture.part"

/* An output has up to two files that grow: its data (for a series, the index), and its steps. */
typedef enum { TRACK_DATA, TRACK_STEPS, TRACK_COUNT } track;

static inline uint32_t layout_track_count(const output_spec *output) {
    return output->lists_steps ? TRACK_COUNT : 1;
}

/* Such a track is a hidden index, and what the user sees of it is a folder, with a file a frame. */
static inline bool layout_is_series(const output_spec *output, track which) {
    return output_has(output, FORMAT_IS_FOLDER) && which == TRACK_DATA;
}

path_text layout_hidden_folder(const char *folder);
path_text layout_hidden(const char *folder, const char *name);
bool layout_has_hidden(const char *folder, const char *name);
path_text layout_track(const char *folder, const output_spec *output, track which);

/* Where a track is written until it is fit to be seen. */
path_text layout_draft(const char *folder, const output_spec *output, track which);

/* The file, or the folder, that a user sees of a track. */
path_text layout_visible(const char *folder, const output_spec *output, track which);

/* Of no bytes for a track that has none. */
format_header layout_header(const output_spec *output, track which, uint64_t frames);

/* The count of frames in a track's stored header. */
uint64_t layout_header_frames(const output_spec *output, track which, const char *bytes);

path_text layout_frame(const char *series, const output_format *format, uint64_t step);
path_text layout_checkpoint(const char *folder, uint64_t generation);

/* False for any name that those two do not give. */
MUST_USE bool layout_frame_step(const char *name, const output_format *format, uint64_t *step);
MUST_USE bool layout_checkpoint_generation(const char *name, uint64_t *generation);
