/* Tells the world how the jobs stand: the terminal, systemd and the metrics file. */
#pragma once

#include "supervisor/workload.h"

typedef struct progress_page progress_page;

/* `(progress){.supervisor = s}` is ready for use. */
typedef struct {
    supervisor *supervisor;
    progress_page *pages; /* for the metrics: one for each job file */
    uint64_t ended[STATE_COUNT];
    uint32_t shown_count;
    uint64_t show_due_ns;
    uint64_t notify_due_ns;
    uint64_t metrics_due_ns;
    bool metrics_stale;
    bool metrics_failed;
} progress;

/* The file's selected jobs are pending, and what was known of its earlier reading is dropped. */
void progress_begin_file(progress *p, const workload *w);
void progress_forget_file(progress *p, const char *path);

/* Of a job that is not running; `status->name` is the one that is shown. */
void progress_note(progress *p, const workload *w, uint32_t entry, const job_status *status);

/* Does what is due, and gives the time when more will be. */
uint64_t progress_tend(progress *p, const job_status *running, uint32_t count, uint64_t now_ns);

/* Says the last word, and frees everything. */
void progress_close(progress *p);
