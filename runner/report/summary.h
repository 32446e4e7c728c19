/* A sweep's summary.csv: a row for each point, selected or not, in the sweep's own order.
 * Rows are read from the points' folders under a lock on the summary, so runners on any number of
 * machines leave the same file. Only the rows that were noted, or are missing, are read again.
 * All rows are of one experiment: results that another made count as none. */
#pragma once

#include "load/job_file.h"

typedef struct summary summary;

/* An entry's identity with its steps added, by `digest_add_u64`; zeros if it cannot be learnt. */
typedef digest summary_product(void *context, uint32_t entry);

/* For all of a file's sweeps. The arguments must outlive it; it lives in `a`. */
summary *summary_open(job_file *jobs, const data_prober *prober, const char *results_folder,
                      summary_product *product_of, void *context, arena *a);

/* The entry has ended in any way, or was skipped; its status file is written. Ignores plain jobs.
 */
void summary_note(summary *s, uint32_t entry);

/* Writes the summaries that have noted rows, and never waits for another runner. It does nothing
 * before it is due, which keeps it to a hundredth of the time. Call it with `final` at the end,
 * until nothing is due: that fails if a lock stays taken for minutes. */
MUST_USE bool summary_flush(summary *s, bool final, error *err);

/* When a flush will write the notes that were put off; UINT64_MAX if there are none. */
uint64_t summary_due_ns(const summary *s);
