/* The jobs of one file, to be run: the check that comes before any of them, whose turn it is, and
 * what has become of each. */
#pragma once

#include "admit/needed_files.h"
#include "report/summary.h"
#include "service/progress.h"

typedef struct queue queue;

struct queue {
    queue *next; /* for whoever keeps a list of them */
    workload *workload;
    progress *progress;
    summary *summary;
    needed_files needed;
    exit_status status;
    uint32_t first_waiting; /* no earlier entry is waiting */
    uint32_t running;
    bool is_superseded; /* no more of its jobs will be started */
    bool is_withdrawn;  /* its file has gone, so its jobs stop, with a checkpoint */
    /* The sweep that was last heard of: its points are not all logged one by one. */
    const job_sweep *tallied;
    uint32_t done_count;
    uint32_t trouble_count;
};

/* Loads the file and checks every selected job, kernels included; it settles those that are done
 * or cannot run. NULL if the file itself is at fault or a stop came first, and `status` says so. */
queue *queue_open(progress *p, const listed_file *listed, exit_status *status);

/* A look at a file that must wait for its turn, to report at once what needs no builder to be
 * found. False if the file is at fault. */
MUST_USE bool queue_glance(supervisor *s, const listed_file *listed);

/* The first waiting entry from `from` on whose inputs are there, or NO_INDEX. Settles those whose
 * inputs will not come. */
uint32_t queue_next(queue *q, uint32_t from);

/* Resolves the entry and reviews its folder. NULL if that settles it. */
prepared *queue_take_up(queue *q, uint32_t entry);

/* These settle a job that has not run. The second logs the error, and records a refusal. */
void queue_settle_done(queue *q, const prepared *p);
void queue_settle_failure(queue *q, const prepared *p, const error *err);

void queue_note_start(queue *q, uint32_t entry);
void queue_note_end(queue *q, uint32_t entry, const job_status *status, exit_status outcome);
void queue_put_back(queue *q, uint32_t entry);

/* Keeps its sweeps' summaries fresh, and gives the time when it must be called again. */
uint64_t queue_tend(queue *q);

bool queue_is_over(queue *q);

/* Whether it is over and its summaries are written. It does not wait for their locks: ask again
 * at the time that `queue_tend` gives. */
bool queue_can_close(queue *q);

/* Writes the summaries, and gives the file's exit status. No job of it may be running. */
exit_status queue_close(queue *q);
