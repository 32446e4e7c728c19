/* --watch: which job files there are, and which of them are due to be read. It waits on inotify,
 * so with nothing to do it takes no time. */
#pragma once

#include "base/files/file_stamp.h"
#include "supervisor/listing.h"
#include "supervisor/supervisor.h"

typedef struct {
    listed_file listed;
    bool is_due;      /* it is new or changed, or worth another try */
    bool was_glanced; /* since it became due; for the scheduler to set */
    digest stamp;
    bool may_be_mended;      /* by a change to a kernel or a data file beside it */
    bool has_new_neighbours; /* there has been such a change since it became due */
    stamp_list named;        /* by the readings that have ended since it became due */
    uint32_t tries;
    uint64_t retry_ns;
    uint64_t missing_since_ns;
} watched_file;

typedef struct {
    supervisor *supervisor;
    /* Called for a file that has gone and stayed away. */
    void (*forget)(void *context, const char *path);
    void *context;

    arena arena;
    watched_file *files; /* in the order of their paths; they move in `watch_update` */
    uint32_t count;

    bool is_folder;
    int descriptor;
    int top_watch;
    int *subfolder_watches; /* any other is for a named file */
    uint32_t subfolder_count;
    uint64_t scan_due_ns;
    bool neighbours_changed; /* a kernel or a data file may have come or been mended */
    bool is_polling;
} watcher;

/* Fill the first three fields before. Fails if the path is not there. */
MUST_USE bool watch_open(watcher *w, error *err);

/* Takes in what has happened, and gives the time when it must be called again. */
uint64_t watch_update(watcher *w, uint64_t now_ns);

/* Whether the file is there, or has not been away for long. */
bool watch_knows(const watcher *w, const char *path);

/* For a reading that has ended: a change to one of these, wherever it lies, makes the file due. */
void watch_add_named(watcher *w, const char *path, const stamp_list *named);

/* A reading of the file has come to its end. One that another try may mend gets it, later. */
void watch_conclude(watcher *w, const char *path, exit_status outcome);

void watch_close(watcher *w);
