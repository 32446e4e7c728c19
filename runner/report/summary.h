/* A sweep's summary.csv: a row for each point, selected or not, in the sweep's own order.
 * Rows are read from the points' folders under a lock on the summary, so runners on any number of
 * machines leave the same file. Only the rows that were noted, or are missing, are read again. */
#pragma once

#include "load/job_file.h"

typedef struct summary summary;

/* For all of a file's sweeps. The arguments must outlive it; it lives in `a`. */
summary *summary_open(job_file *jobs, const data_prober *prober, const char *results_folder,
                      arena *a);

/* The entry has ended in any way, or was skipped; its status file is written. Ignores plain jobs.
 */
void summary_note(summary *s, uint32_t entry);

/* Writes the summaries that have noted rows. Unless `final`, it does nothing where writing would
 * take more than a hundredth of the time, or would wait for another runner; so call it when it is
 * due, and with `final` once at the end. */
MUST_USE bool summary_flush(summary *s, bool final, error *err);

/* When a flush will write the notes that were put off; UINT64_MAX if there are none. */
uint64_t summary_due_ns(const summary *s);
