#include "service/watch.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "supervisor/device_list.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

/* A file is read once it has been left alone this long, and is gone once it has stayed away that
 * long: editors save in several steps. */
#define SETTLE_NS (200 * MILLISECOND_NS)
#define ABSENCE_NS (3 * SECOND_NS)

#define POLL_NS (2 * SECOND_NS)
#define FIRST_RETRY_NS (5 * SECOND_NS)
#define LAST_RETRY_NS (600 * SECOND_NS)

#define EVENTS                                                                                     \
    (IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_MOVE_SELF | IN_ONLYDIR)

static void scan_by(watcher *w, uint64_t due_ns) {
    w->scan_due_ns = min_u64(w->scan_due_ns, due_ns);
}

static void make_due(watched_file *f) {
    f->is_due = true;
    f->was_glanced = false;
    f->may_be_mended = f->has_new_neighbours = false;
    f->named = (stamp_list){0};
    f->retry_ns = NEVER_NS;
}

/* A named file that is being written is waited for. */
static bool is_worth_reading_again(watcher *w, const watched_file *f, uint64_t now_ns) {
    uint64_t age_ns = stamp_list_change_age_ns(&f->named);
    if (age_ns < SETTLE_NS) {
        scan_by(w, now_ns + SETTLE_NS - age_ns);
        return false;
    }
    return age_ns != UINT64_MAX || (f->may_be_mended && f->has_new_neighbours);
}

static watched_file *find_file(const watcher *w, const char *path) {
    for (uint32_t i = 0; i < w->count; i++) {
        if (strcmp(w->files[i].listed.path, path) == 0) {
            return &w->files[i];
        }
    }
    return NULL;
}

/* Listening ---------------------------------------------------------------------------------- */

/* To watch a folder again changes nothing, and catches one that has been replaced. */
static int listen_to(watcher *w, const char *folder) {
    int handle = w->descriptor >= 0 ? inotify_add_watch(w->descriptor, folder, EVENTS) : -1;
    if (handle < 0 && (w->descriptor < 0 || errno != EACCES)) {
        if (!w->is_polling) {
            log_warning(w->supervisor->log,
                        "changes in %s cannot be heard of (%s), so it is read every %s", folder,
                        strerror(errno), format_duration(POLL_NS).text);
        }
        w->is_polling = true;
        scan_by(w, clock_now_ns() + POLL_NS);
    }
    return handle;
}

/* In the place of a folder that is missing, the one in which it would appear. */
static void listen_near(watcher *w, const char *path) {
    path_text folder = path_parent(path);
    while (access(folder.text, F_OK) != 0
           && strcmp(folder.text, path_parent(folder.text).text) != 0) {
        folder = path_parent(folder.text);
    }
    listen_to(w, folder.text);
}

static void listen_for_named(watcher *w, const stamp_list *named) {
    for (uint32_t i = 0; i < named->count; i++) {
        char target[LIMIT_PATH_BYTES];
        listen_near(w, named->files[i].path);
        if (realpath(named->files[i].path, target) != NULL) {
            listen_near(w, target);
        }
    }
}

static bool is_among_job_files(const watcher *w, const struct inotify_event *event) {
    bool is_among = event->wd == w->top_watch || (event->mask & IN_Q_OVERFLOW);
    for (uint32_t i = 0; i < w->subfolder_count; i++) {
        is_among |= event->wd == w->subfolder_watches[i];
    }
    return is_among;
}

static bool is_own_doing(const watcher *w, const struct inotify_event *event) {
    const char *metrics = w->supervisor->options->metrics_path;
    bool is_deep_folder = (event->mask & IN_ISDIR) && (event->wd != w->top_watch || !w->is_folder);
    return event->len > 0
           && (event->name[0] == '.' || is_deep_folder
               || (metrics != NULL && strcmp(event->name, path_name(metrics)) == 0));
}

static void take_event(watcher *w, const struct inotify_event *event, uint64_t now_ns) {
    scan_by(w, now_ns + SETTLE_NS);
    if (is_own_doing(w, event) || !is_among_job_files(w, event)) {
        return;
    }
    bool is_yaml = event->len > 0 && listing_is_yaml(event->name);
    if (!is_yaml && !(event->mask & (IN_ISDIR | IN_DELETE | IN_MOVED_FROM))) {
        w->neighbours_changed = true;
    }
}

static void take_events(watcher *w, uint64_t now_ns) {
    alignas(struct inotify_event) char bytes[4 * KIB];
    ssize_t length = 0;
    while ((length = read(w->descriptor, bytes, sizeof bytes)) > 0) {
        for (const char *at = bytes; at < bytes + length;) {
            const struct inotify_event *event = (const void *)at;
            take_event(w, event, now_ns);
            at += sizeof *event + event->len;
        }
    }
}

/* Scanning ----------------------------------------------------------------------------------- */

typedef struct {
    arena arena;
    watched_file *files;
    uint32_t count;
    uint64_t now_ns;
} new_list;

static watched_file *carry_over(new_list *s, watched_file f, const listed_file *listed) {
    f.listed = listed_file_copy(listed, &s->arena);
    f.named = stamp_list_join(f.named, (stamp_list){0}, &s->arena);
    s->files[s->count] = f;
    return &s->files[s->count++];
}

static void take_missing(watcher *w, new_list *s, watched_file f) {
    f.missing_since_ns = f.missing_since_ns != 0 ? f.missing_since_ns : s->now_ns;
    f.is_due = false;
    f.stamp = (digest){0};
    f.retry_ns = NEVER_NS;
    if (s->now_ns - f.missing_since_ns >= ABSENCE_NS) {
        w->forget(w->context, f.listed.path);
        return;
    }
    scan_by(w, f.missing_since_ns + ABSENCE_NS);
    carry_over(s, f, &f.listed);
}

/* `known` is NULL for a new file. */
static void take_listed(watcher *w, new_list *s, const listed_file *listed,
                        const watched_file *known) {
    file_stamp now = stamp_of(listed->path);
    if (!now.exists) {
        if (known != NULL) {
            take_missing(w, s, *known);
        }
        return;
    }
    watched_file *f =
        carry_over(s, known != NULL ? *known : (watched_file){.retry_ns = NEVER_NS}, listed);
    f->missing_since_ns = 0;
    f->has_new_neighbours |= w->neighbours_changed;
    digest stamp = digest_add_u64(now.stamp, listed->rival != NULL);
    if (digest_equal(stamp, f->stamp)) {
        listen_for_named(w, &f->named);
        if (is_worth_reading_again(w, f, s->now_ns)) {
            make_due(f);
        }
    } else if (now.age_ns < SETTLE_NS) {
        f->is_due = false;
        scan_by(w, s->now_ns + SETTLE_NS - now.age_ns);
    } else {
        f->stamp = stamp;
        f->tries = 0;
        make_due(f);
    }
}

static void merge(watcher *w, const listing *found, uint64_t now_ns) {
    new_list s = {.now_ns = now_ns};
    s.files = ARENA_ARRAY(&s.arena, watched_file, (uint64_t)w->count + found->count);
    uint32_t old = 0;
    for (uint32_t i = 0; i < found->count; i++) {
        const char *path = found->files[i].path;
        while (old < w->count && strcmp(w->files[old].listed.path, path) < 0) {
            take_missing(w, &s, w->files[old++]);
        }
        bool is_known = old < w->count && strcmp(w->files[old].listed.path, path) == 0;
        take_listed(w, &s, &found->files[i], is_known ? &w->files[old++] : NULL);
    }
    while (old < w->count) {
        take_missing(w, &s, w->files[old++]);
    }
    arena_free(&w->arena);
    w->arena = s.arena;
    w->files = s.files;
    w->count = s.count;
    w->neighbours_changed = false;
}

static void scan(watcher *w, uint64_t now_ns) {
    const char *path = w->supervisor->options->path;
    w->scan_due_ns = NEVER_NS;
    w->top_watch = listen_to(w, w->is_folder ? path : path_parent(path).text);
    arena scratch = {0};
    listing found;
    error err;
    if (listing_is_folder(path) != w->is_folder) {
        scan_by(w, now_ns + POLL_NS); /* it may be mounted or put back; nothing is dropped */
    } else if (!listing_read(path, &scratch, &found, &err)) {
        supervisor_report(w->supervisor, &err);
        scan_by(w, now_ns + POLL_NS);
    } else {
        int *watches = ARENA_ARRAY(&scratch, int, found.subfolder_count);
        for (uint32_t i = 0; i < found.subfolder_count; i++) {
            watches[i] = listen_to(w, found.subfolders[i]);
            /* A job file may have come after the listing, and before the listening. */
            if (stamp_of(found.subfolders[i]).age_ns < SETTLE_NS) {
                scan_by(w, now_ns + SETTLE_NS);
            }
        }
        merge(w, &found, now_ns);
        w->subfolder_count = found.subfolder_count;
        w->subfolder_watches =
            (int *)arena_copy(&w->arena, watches, w->subfolder_count * sizeof(int));
    }
    arena_free(&scratch);
}

/* The rest ----------------------------------------------------------------------------------- */

bool watch_open(watcher *w, error *err) {
    const char *path = w->supervisor->options->path;
    w->descriptor = -1;
    if (access(path, R_OK) != 0) {
        return fail_errno(err, ERROR_INPUT, "cannot watch %s", path);
    }
    w->is_folder = listing_is_folder(path);
    w->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    w->supervisor->loop.descriptor = w->descriptor;
    scan(w, clock_now_ns());
    log_info(w->supervisor->log, "watching %s", path);
    return true;
}

static void read_again(watcher *w, uint64_t now_ns) {
    supervisor *s = w->supervisor;
    log_info(s->log, "got SIGHUP: reading %s again", s->options->path);
    machine_config config;
    error err;
    if (config_load(s->options->config.path, &s->arena, &config, &err)) {
        s->config = config;
    } else {
        log_failure(s->log, &err);
    }
    for (uint32_t i = 0; i < w->count; i++) {
        w->files[i].stamp = (digest){0};
    }
    device_list_forget(s);
    scan_by(w, now_ns);
}

uint64_t watch_update(watcher *w, uint64_t now_ns) {
    event_loop *loop = &w->supervisor->loop;
    if (loop->descriptor_ready) {
        take_events(w, now_ns);
    }
    if (loop->reread_asked) {
        read_again(w, now_ns);
    }
    loop->descriptor_ready = loop->reread_asked = false;
    if (now_ns >= w->scan_due_ns) {
        scan(w, now_ns);
    }
    uint64_t due_ns = w->scan_due_ns;
    for (uint32_t i = 0; i < w->count; i++) {
        if (now_ns >= w->files[i].retry_ns) {
            make_due(&w->files[i]);
            device_list_forget(w->supervisor);
        }
        due_ns = min_u64(due_ns, w->files[i].retry_ns);
    }
    return due_ns;
}

bool watch_knows(const watcher *w, const char *path) {
    return find_file(w, path) != NULL;
}

void watch_add_named(watcher *w, const char *path, const stamp_list *named) {
    watched_file *f = find_file(w, path);
    if (f != NULL) {
        f->named = stamp_list_join(f->named, *named, &w->arena);
        listen_for_named(w, named);
    }
}

void watch_conclude(watcher *w, const char *path, exit_status outcome) {
    watched_file *f = find_file(w, path);
    if (f == NULL) {
        return;
    }
    f->may_be_mended |=
        outcome == EXIT_BAD_INPUT || outcome == EXIT_REFUSED || outcome == EXIT_JOB_FAILED;
    if (is_worth_reading_again(w, f, clock_now_ns())) { /* the change came while its jobs ran */
        scan_by(w, clock_now_ns());
    }
    if (outcome == EXIT_TRY_AGAIN && !f->is_due && !w->supervisor->loop.stopping) {
        uint64_t wait_ns = min_u64(FIRST_RETRY_NS << min_u64(f->tries++, 10), LAST_RETRY_NS);
        f->retry_ns = clock_now_ns() + wait_ns;
        log_info(w->supervisor->log, "%s will be tried again in %s", path,
                 format_duration(wait_ns).text);
    }
}

void watch_close(watcher *w) {
    if (w->descriptor >= 0) {
        close(w->descriptor);
    }
    w->supervisor->loop.descriptor = -1;
    arena_free(&w->arena);
}
