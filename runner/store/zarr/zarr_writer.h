/* Zarr outputs while a job runs. A reader takes a missing chunk for zeros, so:
 *
 * 1. Metadata counts only frames whose chunks are durable, and is lowered durably before they go.
 * 2. A chunk that is not yet full is stored whole, with zeros. A fuller one replaces it only once
 *    that is synced, so its file always begins with the frames of every checkpoint.
 * 3. The checksum is of the values, and a resume takes the last ones back from that file. */
#pragma once

#include "store/series.h"

/* What all of a job's Zarr outputs share, and one of them. */
typedef struct zarr_writer zarr_writer;
typedef struct zarr_output zarr_output;

/* For both. Outputs in other formats are passed over. */
uint64_t zarr_writer_memory_bytes(const output_spec *outputs, uint32_t output_count);

/* NULL if no output needs one. These two touch no file. `at` is kept up to date, its checksums by
 * `zarr_show`; the count of frames is the caller's. */
zarr_writer *zarr_writer_new(const file *folder, series_writer *files, const output_spec *outputs,
                             uint32_t output_count, arena *a);
zarr_output *zarr_output_new(zarr_writer *w, output_progress *at, arena *a);

/* As `output_files_reopen` and `output_files_cut_back`, with the recorded progress in `at`. */
MUST_USE bool zarr_reopen(zarr_output *z, error *err);
MUST_USE bool zarr_cut_back(zarr_output *z, error *err);

MUST_USE bool zarr_write(zarr_output *z, const frame_part *part, error *err);

/* Makes the whole frames durable, and counts them in the metadata. That count is durable once the
 * output's folders are synced. */
MUST_USE bool zarr_show(zarr_output *z, error *err);

/* Takes NULL. */
void zarr_writer_close(zarr_writer *w);
