/* The copy of a job and its kernels that its results keep, in LAYOUT_SOURCE. An index beside that
 * folder lists the files and their digests. It is written before them, so every file is covered by
 * it, and a copy that was cut short does not pass for a whole one. */
#pragma once

#include "base/file.h"
#include "base/hash.h"
#include "model/output_spec.h"

#define SOURCE_JOB_FILE "jobs.yaml"

typedef struct {
    const char *name; /* a relative path, with no "." or ".." in it */
    const char *text;
} source_text;

typedef struct {
    digest identity;
    uint64_t steps;
    source_text *files;
    uint32_t count;
    output_list outputs;
} source_copy;

/* Needs the folder's lock. Changes only what differs. A first copy is synced only if it is to be
 * FILE_DURABLE, and a change to one always. */
MUST_USE bool source_folder_write(const file *folder, const source_copy *copy,
                                  file_durability durability, error *err);

/* Whether a copy was ever begun here. */
bool source_folder_exists(const file *folder);

/* Fails with ERROR_INPUT unless every file is as it was written. Gives its identity and steps. */
MUST_USE bool source_folder_check(const file *folder, source_copy *out, error *err);

/* The outputs that the job had when it was last run; NULL if there is no index. */
const output_list *source_folder_outputs(const file *folder, arena *a);

/* Deletes the files that the index lists, and the folders that this empties. Follows no link. */
MUST_USE bool source_folder_remove(const file *folder, error *err);
