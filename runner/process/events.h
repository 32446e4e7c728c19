/* The one place where the supervisor waits: for signals, children, one more descriptor, or time.
 * Whoever waits also keeps the running jobs tended, so the steps that prepare a job can be written
 * one after another, and may take as long as they need. */
#pragma once

#include "base/limits.h"
#include "process/child.h"
#include "process/notify.h"

#include <signal.h>

#define NEVER_NS UINT64_MAX

typedef struct {
    const logger *log;
    notifier notifier;
    /* Called on every turn; gives the time by which it must be called again. It must not wait. */
    uint64_t (*tend)(void *context, uint64_t now_ns);
    void *context;
    uint64_t deadline_ns; /* which stops as a signal does */
    bool hangup_rereads;
    int descriptor; /* to wait for too, unless it is -1 or `descriptor_ready` */

    /* What has happened. The last two are for their reader to clear. */
    bool stopping;
    bool hurrying;     /* a second Ctrl-C: no checkpoint is waited for */
    uint64_t awake_ns; /* since when the process has not been suspended */
    bool reread_asked;
    bool descriptor_ready;

    int signals;
    sigset_t former_mask;
    bool interrupted;
    uint64_t tend_due_ns;
    uint64_t turned_ns;
    child *children[LIMIT_PARALLEL + 1];
    uint32_t child_count;
} event_loop;

/* Blocks the stop signals. The fields above `stopping` may be set before the first turn. */
MUST_USE bool events_open(event_loop *loop, const logger *log, bool hangup_rereads, error *err);

/* Gives the signals back, if asked to. No child may be running. */
void events_close(event_loop *loop, bool unblock);

/* The loop attends to the child until it has ended. */
MUST_USE bool events_start_child(event_loop *loop, child *c, const child_request *request,
                                 error *err);

/* Closes it, as `child_close` does, also while it runs. */
void events_end_child(event_loop *loop, child *c);

/* One turn: waits until something happens or `until_ns` comes, and deals with it. */
void events_wait(event_loop *loop, uint64_t until_ns);

/* Fails with ERROR_STOPPED once a stop has been asked for. */
MUST_USE bool events_may_go_on(const event_loop *loop, error *err);

/* For long stretches of work: a turn without waiting, if the last was a while ago. */
void events_keep_up(event_loop *loop);
