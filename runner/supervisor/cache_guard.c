#include "supervisor/cache_guard.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/units.h"
#include "host/host_name.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define GATE "gate"
#define NEEDS "needs"
#define TRIMMED "trimmed"

/* For a runner that was suspended while it trimmed. */
#define PATIENCE_NS (10 * SECOND_NS)
#define RETRY_NS (10 * MILLISECOND_NS)
/* While jobs run, the guard takes at most this share of the time. */
#define TIME_SHARE 20
#define LEAST_PAUSE_NS (200 * MILLISECOND_NS)

static bool try_lock(const file *f, int kind) {
    return flock(f->descriptor, kind | LOCK_NB) == 0;
}

void cache_guard_enter(cache_guard *g) {
    error unwritable;
    if (g->folder == NULL || g->is_inside
        || !(g->gate.is_open
             || file_open(&g->gate, path_format("%s/" GATE, g->folder).text,
                          O_RDWR | O_CREAT | O_NOFOLLOW, &unwritable))) {
        return;
    }
    uint64_t until_ns = clock_now_ns() + PATIENCE_NS;
    while (!try_lock(&g->gate, LOCK_SH) && errno == EWOULDBLOCK && clock_now_ns() < until_ns) {
        clock_sleep_ns(RETRY_NS);
    }
    g->is_inside = true;
}

/* Needs -------------------------------------------------------------------------------------- */

static void withdraw_needs(cache_guard *g) {
    if (g->needs.is_open) {
        unlink(g->needs_path.text);
        file_close(&g->needs);
    }
}

static bool list_needs(cache_guard *g, const cache_need *needs, uint32_t count) {
    withdraw_needs(g);
    g->needs_path = path_format("%s/" NEEDS "/%s.%d.%" PRIu64, g->folder, host_name().text,
                                getpid(), clock_now_ns());
    error ignored;
    return count == 0
           || (file_make_folders_in(FOLDER_AT(g->folder), NEEDS, &ignored)
               && file_create(&g->needs, g->needs_path.text, &ignored)
               && try_lock(&g->needs, LOCK_EX)
               && file_write_at(&g->needs, needs, count * sizeof *needs, 0, &ignored));
}

/* A list that nobody has locked is a dead runner's. */
static bool read_list(const file *folder, const char *name, trim_request *request, arena *a,
                      error *err) {
    file list = {0};
    uint64_t size_bytes = 0;
    if (!file_open_input_in(&list, folder, name, &size_bytes, err)) {
        return errno == ENOENT;
    }
    bool is_dead = try_lock(&list, LOCK_SH);
    bool ok = !is_dead || file_remove_in(folder, name, err);
    for (uint64_t at = 0; ok && !is_dead && at < size_bytes; at += sizeof(cache_need)) {
        cache_need *need = ARENA_PUSH(a, request->needs, request->need_count);
        ok = file_read_at(&list, need, sizeof *need, at, err);
    }
    file_close(&list);
    return ok;
}

/* Trimming ----------------------------------------------------------------------------------- */

static bool is_known_to_fit(const cache_guard *g, uint64_t most_bytes, arena *a) {
    char *written = NULL;
    error absent;
    return file_read_all_in(FOLDER_AT(g->folder), TRIMMED, KIB, a, &written, NULL, &absent)
           && written[0] != '\0' && strtoull(written, NULL, 10) <= most_bytes;
}

static void trim(const cache_guard *g, uint64_t most_bytes, arena *a) {
    trim_request request = {g->findings->folder, g->driver, .most_bytes = most_bytes};
    const file *lists = FOLDER_AT(path_join(a, g->folder, NEEDS));
    bool ok = true;
    error err;
    for (file_listing l = {.path = lists->path}; file_listing_next(&l, &ok, &err);) {
        ok = read_list(lists, l.name, &request, a, &err);
    }
    uint64_t left_bytes = ok ? cache_trim(&request) : UINT64_MAX;
    if (left_bytes <= most_bytes) {
        const char *written = arena_printf(a, "%" PRIu64 "\n", left_bytes);
        ok = file_replace_in(FOLDER_AT(g->folder), TRIMMED, written, strlen(written), FILE_QUICK,
                             &err);
    }
    if (!ok) {
        log_detail(g->log, "the cache may stay above its size: %s", err.message);
    }
}

void cache_guard_leave(cache_guard *g, const cache_need *needs, uint32_t count,
                       uint64_t most_bytes) {
    uint64_t began_ns = clock_now_ns();
    digest listed = count > 0 ? digest_of(needs, count * sizeof *needs) : (digest){0};
    if (g->folder == NULL || (count > 0 && began_ns < g->due_ns)
        || (!g->is_inside && !g->findings->has_grown && digest_equal(listed, g->listed))) {
        return;
    }
    cache_guard_enter(g);
    if (g->findings->has_grown) {
        unlink(path_format("%s/" TRIMMED, g->folder).text);
        g->findings->has_grown = false;
    }
    if (g->is_inside && list_needs(g, needs, count)) {
        g->listed = listed;
        arena a = {0};
        if (most_bytes != UINT64_MAX && !is_known_to_fit(g, most_bytes, &a)
            && try_lock(&g->gate, LOCK_EX)) {
            trim(g, most_bytes, &a);
        }
        arena_free(&a);
        file_close(&g->gate); /* it is opened anew, since the folder may be deleted meanwhile */
        g->is_inside = false;
    }
    g->due_ns = began_ns + max_u64(LEAST_PAUSE_NS, (clock_now_ns() - began_ns) * TIME_SHARE);
}

void cache_guard_close(cache_guard *g) {
    withdraw_needs(g);
    file_close(&g->gate);
}
