#include "store/writer.h"

#include "base/clock.h"
#include "host/quiet_thread.h"

#define STACK_IN_USE_BYTES (96 * KIB)
#define FIRST_SHOWING_NS SECOND_NS
#define SHOWING_INTERVAL_NS (3 * SECOND_NS)
/* Where syncs are slow they come less often, and take about this share of the time. */
#define SHOWING_SHARE 50
#define LONGEST_INTERVAL_NS (30 * SECOND_NS)

/* Pieces to write, or the order to secure the files. */
typedef struct {
    const frame_piece *pieces;
    uint32_t count;
    bool secures, is_finish;
    uint64_t step;
} task;

struct writer {
    const folder_lock *lock;
    output_files *files;
    pthread_t thread;
    pthread_mutex_t mutex; /* guards all below */
    pthread_cond_t work_came;
    pthread_cond_t work_went;
    task queue[RESULTS_MAX_PENDING];
    uint64_t submitted;
    uint64_t finished;
    uint64_t show_at_ns;
    bool has_news;
    bool is_stopping;
    bool has_failed;
    error failure;
};

uint64_t writer_memory_bytes(void) {
    return sizeof(writer) + STACK_IN_USE_BYTES;
}

static void note_failure(writer *w, const error *err) {
    if (!w->has_failed) {
        w->failure = *err;
        w->has_failed = true;
    }
}

static bool do_task(output_files *files, const task *t, error *err) {
    for (uint32_t i = 0; i < t->count; i++) {
        if (!output_files_write(files, &t->pieces[i], err)) {
            return false;
        }
    }
    return !t->secures || output_files_secure(files, t->step, t->is_finish, err);
}

/* Does a task or, with none, shows what is written. Lets go of the mutex meanwhile. */
static void work(writer *w, const task *t) {
    error err;
    pthread_mutex_unlock(&w->mutex);
    bool ok = lock_check(w->lock, &err)
              && (t != NULL ? do_task(w->files, t, &err) : output_files_show(w->files, &err));
    pthread_mutex_lock(&w->mutex);
    w->has_news = t != NULL && !t->secures;
    w->finished += t != NULL;
    if (!ok) {
        note_failure(w, &err);
    }
    pthread_cond_broadcast(&w->work_went);
}

static void show(writer *w) {
    uint64_t began_ns = clock_now_ns();
    work(w, NULL);
    uint64_t now_ns = clock_now_ns();
    w->show_at_ns =
        now_ns
        + clamp_u64((now_ns - began_ns) * SHOWING_SHARE, SHOWING_INTERVAL_NS, LONGEST_INTERVAL_NS);
}

static void *run(void *context) {
    writer *w = context;
    pthread_mutex_lock(&w->mutex);
    while (!w->has_failed) {
        bool has_task = w->finished < w->submitted;
        bool is_ending = w->is_stopping && !has_task;
        if (w->has_news && (is_ending || clock_now_ns() >= w->show_at_ns)) {
            show(w);
        } else if (has_task) {
            work(w, &w->queue[w->finished % RESULTS_MAX_PENDING]);
        } else if (is_ending) {
            break;
        } else if (w->has_news) {
            struct timespec until = {(time_t)(w->show_at_ns / SECOND_NS),
                                     (long)(w->show_at_ns % SECOND_NS)};
            pthread_cond_clockwait(&w->work_came, &w->mutex, CLOCK_MONOTONIC, &until);
        } else {
            pthread_cond_wait(&w->work_came, &w->mutex);
        }
    }
    pthread_mutex_unlock(&w->mutex);
    return NULL;
}

bool writer_start(const folder_lock *lock, output_files *files, arena *a, writer **out,
                  error *err) {
    writer *w = ARENA_NEW(a, writer);
    *w = (writer){.lock = lock,
                  .files = files,
                  .mutex = PTHREAD_MUTEX_INITIALIZER,
                  .work_came = PTHREAD_COND_INITIALIZER,
                  .work_went = PTHREAD_COND_INITIALIZER,
                  .show_at_ns = clock_now_ns() + FIRST_SHOWING_NS};
    if (!quiet_thread_start(&w->thread, run, w, "writes the results", err)) {
        return false;
    }
    *out = w;
    return true;
}

static uint64_t submit(writer *w, task t) {
    pthread_mutex_lock(&w->mutex);
    while (w->submitted - w->finished >= RESULTS_MAX_PENDING && !w->has_failed) {
        pthread_cond_wait(&w->work_went, &w->mutex);
    }
    if (!w->has_failed) {
        w->queue[w->submitted % RESULTS_MAX_PENDING] = t;
    }
    uint64_t ticket = ++w->submitted;
    pthread_cond_signal(&w->work_came);
    pthread_mutex_unlock(&w->mutex);
    return ticket;
}

uint64_t writer_submit(writer *w, const frame_piece *pieces, uint32_t count) {
    return submit(w, (task){.pieces = pieces, .count = count});
}

bool writer_wait(writer *w, uint64_t ticket, error *err) {
    pthread_mutex_lock(&w->mutex);
    while (w->finished < ticket && !w->has_failed) {
        pthread_cond_wait(&w->work_went, &w->mutex);
    }
    bool ok = !w->has_failed;
    if (!ok) {
        *err = w->failure;
    }
    pthread_mutex_unlock(&w->mutex);
    return ok;
}

bool writer_secure(writer *w, uint64_t step, bool is_finish, error *err) {
    return writer_wait(w, submit(w, (task){.secures = true, .is_finish = is_finish, .step = step}),
                       err);
}

bool writer_fail(writer *w, const error *err) {
    pthread_mutex_lock(&w->mutex);
    note_failure(w, err);
    pthread_cond_signal(&w->work_came);
    pthread_mutex_unlock(&w->mutex);
    return false;
}

void writer_stop(writer *w) {
    pthread_mutex_lock(&w->mutex);
    w->is_stopping = true;
    pthread_cond_signal(&w->work_came);
    pthread_mutex_unlock(&w->mutex);
    pthread_join(w->thread, NULL);
    pthread_cond_destroy(&w->work_came);
    pthread_cond_destroy(&w->work_went);
    pthread_mutex_destroy(&w->mutex);
}
