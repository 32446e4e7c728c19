/* Unpacks every chunk of a Zarr output, and holds the values and the metadata against the record.
 */
#pragma once

#include "store/progress_record.h"

/* Told of each file; `err` says what is wrong with one that is not sound. False gives up. */
typedef bool zarr_tally(void *context, bool is_sound, uint64_t bytes, const error *err);

/* Unless `is_done`, a run may have written more frames, or be writing them. */
MUST_USE bool zarr_verify(const file *folder, const output_progress *recorded, bool is_done,
                          zarr_tally *tally, void *context, error *err);
