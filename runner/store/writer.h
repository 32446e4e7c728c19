/* The thread that writes frames while the device goes on, and lets readers see them every few
 * seconds. Its first failure is its last act, so a failed sync is never tried again. */
#pragma once

#include "store/lock.h"
#include "store/output_files.h"

typedef struct writer writer;

uint64_t writer_memory_bytes(void);

MUST_USE bool writer_start(const folder_lock *lock, output_files *files, arena *a, writer **out,
                           error *err);

/* As `results_submit` and `results_wait`. */
uint64_t writer_submit(writer *w, const frame_piece *pieces, uint32_t count);
MUST_USE bool writer_wait(writer *w, uint64_t ticket, error *err);

/* `output_files_secure`, behind all that was submitted. Waits for it. */
MUST_USE bool writer_secure(writer *w, uint64_t step, bool is_finish, error *err);

/* Ends all writing, with this error for every later call. Returns false. */
bool writer_fail(writer *w, const error *err);

/* Writes and shows what was submitted, unless the writer has failed, and ends the thread. */
void writer_stop(writer *w);
