/* `service_run`: which file is read when, and which job starts next. */
#include "base/checked.h"
#include "base/clock.h"
#include "service/pool.h"
#include "service/service.h"
#include "service/watch.h"
#include "supervisor/device_list.h"

#include <string.h>

typedef struct {
    supervisor supervisor;
    progress progress;
    pool pool;
    watcher watcher;
    queue *queues;   /* the oldest first */
    bool is_held_up; /* a job waits for memory, and none may pass it */
    bool is_stirred; /* a job may be able to start that could not before */
    exit_status status;
} scheduler;

static bool is_watching(const scheduler *s) {
    return s->supervisor.options->watch;
}

static bool is_stopping(const scheduler *s) {
    return s->supervisor.loop.stopping;
}

/* A watcher outlives its jobs' troubles, so its exit status says only whether work was left. */
static void conclude_file(scheduler *s, const char *path, exit_status outcome) {
    if (is_watching(s)) {
        watch_conclude(&s->watcher, path, outcome);
        outcome = outcome == EXIT_STOPPED && is_stopping(s) ? EXIT_STOPPED : EXIT_DONE;
    }
    s->status = exit_status_combine(s->status, outcome);
}

static void supersede(scheduler *s, const char *path, bool stop_its_jobs) {
    for (queue *q = s->queues; q != NULL; q = q->next) {
        if (strcmp(q->workload->file->path, path) == 0) {
            q->is_superseded = true;
            q->is_withdrawn |= stop_its_jobs;
            s->is_stirred = true;
        }
    }
}

static void forget_file(void *context, const char *path) {
    scheduler *s = context;
    log_info(s->supervisor.log, "%s has gone; its results stay", path);
    supersede(s, path, true);
    progress_forget_file(&s->progress, path);
}

static void open_file(scheduler *s, const listed_file *listed) {
    exit_status status = EXIT_DONE;
    queue *q = queue_open(&s->progress, listed, &status);
    if (q == NULL) {
        conclude_file(s, listed->path, status);
        return;
    }
    supersede(s, listed->path, false);
    queue **end = &s->queues;
    while (*end != NULL) {
        end = &(*end)->next;
    }
    *end = q;
    s->is_stirred = true;
}

static void close_files(scheduler *s) {
    for (queue **link = &s->queues; *link != NULL;) {
        queue *q = *link;
        if (!queue_can_close(q) && !(is_stopping(s) && q->running == 0)) {
            link = &q->next;
            continue;
        }
        *link = q->next;
        path_text path = path_format("%s", q->workload->file->path);
        conclude_file(s, path.text, queue_close(q));
    }
}

static bool may_start_more(const scheduler *s) {
    return pool_has_free_place(&s->pool) && !s->is_held_up && !is_stopping(s);
}

static void start_jobs(scheduler *s) {
    s->is_held_up = false;
    for (queue *q = s->queues; q != NULL; q = q->next) {
        for (uint32_t entry = 0; may_start_more(s) && (entry = queue_next(q, entry)) != NO_INDEX;
             entry++) {
            offer_answer answer = pool_offer(&s->pool, q, entry);
            s->is_held_up = answer == OFFER_NO_ROOM;
            const job_sweep *sweep = q->workload->file->entries[entry].sweep;
            if (answer == OFFER_PUT_OFF && sweep != NULL) { /* its points want the same devices */
                entry = sweep->first_entry + sweep->entry_count - 1;
            }
        }
    }
    if (!s->is_held_up) {
        pool_line_up(&s->pool);
    }
}

/* The watch goes on while a builder waits, so the file's entry may move, or go. */
static void open_watched_file(scheduler *s, const watched_file *f) {
    arena scratch = {0};
    listed_file listed = listed_file_copy(&f->listed, &scratch);
    open_file(s, &listed);
    if (!watch_knows(&s->watcher, listed.path)) {
        supersede(s, listed.path, true);
    }
    arena_free(&scratch);
}

/* Deals with one file that is due, if any: it is opened if its jobs could start, and otherwise
 * only looked at, so that its faults are reported at once. */
static bool take_due_file(scheduler *s) {
    bool has_turn = may_start_more(s);
    for (uint32_t i = 0; i < s->watcher.count && !is_stopping(s); i++) {
        watched_file *f = &s->watcher.files[i];
        if (!f->is_due || (f->was_glanced && !has_turn)) {
            continue;
        }
        if (!f->was_glanced) {
            s->supervisor.last_failure = (digest){0};
        }
        f->was_glanced = true;
        f->is_due = !has_turn && queue_glance(&s->supervisor, &f->listed);
        if (has_turn) {
            f->named = (stamp_list){0}; /* the glance's */
            open_watched_file(s, f);
        } else if (f->is_due) {
            supersede(s, f->listed.path, false);
        } else {
            conclude_file(s, f->listed.path, EXIT_BAD_INPUT);
        }
        return true;
    }
    return false;
}

static void watch_named(void *context, const char *path, const stamp_list *named) {
    watch_add_named(context, path, named);
}

static uint64_t keep_watch(void *context) {
    return watch_update(context, clock_now_ns());
}

/* Each thing that is done may wait, and so let more happen; only a turn that finds nothing to do
 * may sleep. */
static bool take_turn(scheduler *s, uint64_t *due_ns) {
    for (queue *q = s->queues; q != NULL; q = q->next) {
        s->is_stirred |= queue_can_close(q); /* it may have waited for the lock on a summary */
    }
    if (pool_retire(&s->pool) || s->is_stirred) {
        s->is_stirred = false;
        start_jobs(s);
        pool_end_offers(&s->pool);
        close_files(s);
        return true;
    }
    if (!is_watching(s) || is_stopping(s)) {
        return false;
    }
    *due_ns = keep_watch(&s->watcher);
    return s->is_stirred || take_due_file(s);
}

static void run_to_the_end(scheduler *s) {
    while (s->pool.count > 0 || (!is_stopping(s) && (is_watching(s) || s->queues != NULL))) {
        uint64_t due_ns = NEVER_NS;
        bool was_busy = take_turn(s, &due_ns);
        for (queue *q = s->queues; q != NULL; q = q->next) {
            due_ns = min_u64(due_ns, queue_tend(q));
        }
        if (!was_busy) {
            pool_leave_cache(&s->pool);
        }
        events_wait(&s->supervisor.loop, was_busy ? 0 : due_ns);
    }
    close_files(s);
    for (uint32_t i = 0; i < s->watcher.count; i++) {
        s->status = s->watcher.files[i].is_due ? EXIT_STOPPED : s->status;
    }
}

static bool begin(scheduler *s, const service_options *options, error *err) {
    uint64_t start_ns = clock_now_ns();
    if (!supervisor_open(&s->supervisor, options, true, err)) {
        return false;
    }
    event_loop *loop = &s->supervisor.loop;
    loop->notifier = notify_open();
    loop->tend = pool_tend;
    loop->context = &s->pool;
    loop->deadline_ns =
        options->max_time_ns > 0 ? capped_add(start_ns, options->max_time_ns) : NEVER_NS;
    if (!options->watch) {
        if (!options->restart) { /* nothing is deleted on an assumption */
            device_list_assume(&s->supervisor);
        }
        open_file(s, &(listed_file){.path = options->path});
        return true;
    }
    if (!watch_open(&s->watcher, err)) {
        return false;
    }
    s->supervisor.keep_watch = keep_watch;
    s->supervisor.watch_named = watch_named;
    s->supervisor.watch_context = &s->watcher;
    notify_ready();
    return true;
}

exit_status service_run(const service_options *options) {
    scheduler s = {
        .progress = {.supervisor = &s.supervisor},
        .pool = {.supervisor = &s.supervisor, .progress = &s.progress},
        .watcher = {.supervisor = &s.supervisor,
                    .forget = forget_file,
                    .context = &s,
                    .descriptor = -1},
    };
    error err;
    if (begin(&s, options, &err)) {
        run_to_the_end(&s);
        progress_close(&s.progress);
    } else {
        s.status = supervisor_report(&s.supervisor, &err);
    }
    watch_close(&s.watcher);
    supervisor_close(&s.supervisor, false);
    return s.status;
}
