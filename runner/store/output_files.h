/* The files of a job's outputs while it runs. One thread at a time may call these.
 *
 * 1. A file with a header, such as .npy, loads at any moment: it appears by rename, its count is
 *    raised only after its data is synced, and lowered and synced before it is cut.
 * 2. A single array appears when the job finishes, and not before.
 * 3. A file is never extended to match a record. */
#pragma once

#include "store/progress_record.h"

typedef struct output_files output_files;

uint64_t output_files_memory_bytes(const output_spec *outputs, uint32_t output_count);
uint64_t output_files_disk_bytes(const output_spec *spec, uint64_t frames);

/* Touches no file. It keeps the outputs of `progress` up to date, and `output_files_secure` their
 * checksums. */
output_files *output_files_new(const file *folder, const output_spec *outputs,
                               stored_progress *progress, arena *a);

/* Takes up the files where a checkpoint left them, and changes nothing; ERROR_INPUT means that they
 * do not reach so far. It may be tried again with another checkpoint. */
MUST_USE bool output_files_reopen(output_files *files, const stored_progress *recorded, error *err);

/* Removes all that lies past the checkpoint or, with none reopened, every output. */
MUST_USE bool output_files_cut_back(output_files *files, error *err);

MUST_USE bool output_files_write(output_files *files, const frame_piece *piece, error *err);
void output_files_set_last_step(output_files *files, uint64_t step);

/* Lets readers see the frames written so far. */
MUST_USE bool output_files_show(output_files *files, error *err);

/* Makes the frames up to `step` durable; at the finish, single arrays and every count too. */
MUST_USE bool output_files_secure(output_files *files, uint64_t step, bool is_finish, error *err);

void output_files_close(output_files *files);
