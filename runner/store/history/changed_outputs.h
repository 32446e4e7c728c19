/* Outputs that a job has gained or lost since a checkpoint. A checkpoint records the outputs that
 * the job had then. One that has been removed keeps its files, and a record of how far they
 * reached, from which it goes on if it is put back. */
#pragma once

#include "store/progress_record.h"

/* How far a removed output had come. Without its record or its file, `out` holds no output. */
MUST_USE bool removed_output_read(const file *folder, const output_spec *output, arena *a,
                                  stored_progress *out, error *err);

/* Whether an output is not `wanted`, and its file has been deleted. NULL wants all. */
bool removed_output_is_gone(const file *folder, const output_list *wanted,
                            const output_spec *output);

/* Gives `head` with the outputs of `wanted`: each as the checkpoint has it, as it was when it was
 * removed, or with no frames. */
MUST_USE bool changed_outputs_merge(const file *folder, const stored_progress *head,
                                    const stored_progress *wanted, arena *a, stored_progress *out,
                                    error *err);

/* Before any output is cut back: durably records those of `head` that `merged` lacks, and forgets
 * the removal of those that start afresh. */
MUST_USE bool changed_outputs_record(const file *folder, const stored_progress *head,
                                     const stored_progress *merged, arena *a, error *err);
