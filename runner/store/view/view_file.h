/* view.xmf2: a job's .npy grids as a time series for ParaView. It is made from the frames that the
 * files show, is replaced whole, and ends with its own checksum. */
#pragma once

#include "base/file.h"
#include "model/output_spec.h"

#define LAYOUT_VIEW "view.xmf2"

typedef struct {
    output_list outputs;
    time_meaning time;
} view_subject;

typedef enum {
    VIEW_ABSENT,
    VIEW_FOREIGN, /* a file of the user's, which stays */
    VIEW_DAMAGED,
    VIEW_SOUND,
} view_state;

view_state view_file_state(const file *folder);

/* The most that it and its draft take, for outputs of at most so many frames; 0 with no grid. */
uint64_t view_file_disk_bytes(output_list outputs, const uint64_t *frames);

/* Whether `view_file_update` would change nothing. */
bool view_file_is_current(const file *folder, const view_subject *subject);

/* Writes it, or removes it if there is nothing to show. Needs the folder's lock. */
MUST_USE bool view_file_update(const file *folder, const view_subject *subject,
                               file_durability durability, error *err);

/* Unless it is foreign. */
MUST_USE bool view_file_remove(const file *folder, error *err);
