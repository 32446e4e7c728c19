/* The names of the files in a job's folder. docs/format.md lists them. */
#pragma once

#include "base/file.h"
#include "base/output_spec.h"

#define LAYOUT_HIDDEN ".clrunner"
#define LAYOUT_REPORT "job.json"

/* In the hidden subfolder. */
#define LAYOUT_LOCK "lock"
#define LAYOUT_CLAIM "claim"
#define LAYOUT_DISCARDING "discarding"
#define LAYOUT_NEWEST "newest"
#define LAYOUT_DONE "done"
#define LAYOUT_CHECKPOINT_DRAFT "checkpoint.part"
#define LAYOUT_PICTURE_DRAFT "picture.part"

/* An output has up to two files that grow: its data (for pictures, their index), and its steps. */
typedef enum { TRACK_DATA, TRACK_STEPS, TRACK_COUNT } track;

static inline uint32_t layout_track_count(const output_spec *output) {
    return output->lists_steps ? TRACK_COUNT : 1;
}

/* Such a track is a hidden index, and what the user sees of it is a folder of pictures. */
static inline bool layout_is_album(const output_spec *output, track which) {
    return output->format == FORMAT_PNG && which == TRACK_DATA;
}

path_text layout_hidden_folder(const char *folder);
path_text layout_hidden(const char *folder, const char *name);
bool layout_has_hidden(const char *folder, const char *name);
path_text layout_track(const char *folder, const output_spec *output, track which);

/* Where a track is written until it is fit to be seen. */
path_text layout_draft(const char *folder, const output_spec *output, track which);

/* The file, or the folder of pictures, that a user sees of a track. */
path_text layout_visible(const char *folder, const output_spec *output, track which);

path_text layout_picture(const char *album, uint64_t step);
path_text layout_checkpoint(const char *folder, uint64_t generation);

/* False for any name that those two do not give. */
MUST_USE bool layout_picture_step(const char *name, uint64_t *step);
MUST_USE bool layout_checkpoint_generation(const char *name, uint64_t *generation);
