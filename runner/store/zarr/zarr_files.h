/* The files in an output's NAME.zarr: their names, and what is done to them outside a run. Nothing
 * here follows a link to write or delete, or touches a file that clrunner does not make. */
#pragma once

#include "store/progress_record.h"

file_name zarr_folder_name(const output_spec *output, zarr_node which);
file_name zarr_metadata_name(const output_spec *output, zarr_node which);
file_name zarr_chunk_name(const output_spec *output, zarr_node which, const zarr_array *array,
                          uint64_t index);

/* Fails with ERROR_INPUT if something else is in a folder's place. */
MUST_USE bool zarr_check_folders(const file *folder, const output_spec *output, error *err);
MUST_USE bool zarr_sync_folders(const file *folder, const output_spec *output, error *err);

/* Whether the output's place holds anything that writing it would replace or spoil. */
MUST_USE bool zarr_is_occupied(const file *folder, const output_spec *output, bool *occupied,
                               error *err);

/* Deletes the chunks that begin past so many frames. Durable once the folders are synced. */
MUST_USE bool zarr_cut(const file *folder, const output_spec *output, uint64_t frames, error *err);

/* Deletes the metadata, the chunks, and the folders if they are empty then. */
MUST_USE bool zarr_remove(const file *folder, const output_spec *output, error *err);

/* For finished results: whether the metadata of the Zarr outputs among `outputs` is what they would
 * write now, and the durable writing of what is not. */
bool zarr_is_labelled(const file *folder, output_list outputs, const stored_progress *done);
MUST_USE bool zarr_relabel(const file *folder, output_list outputs, const stored_progress *done,
                           error *err);

/* Gives a chunk's `chunk_bytes` of values, and its file's size. ERROR_INPUT means damage. */
MUST_USE bool zarr_read_chunk(const file *folder, const char *name, uint64_t chunk_bytes,
                              void *values, uint64_t *file_bytes, error *err);
