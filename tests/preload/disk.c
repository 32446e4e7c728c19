/* Journals the calls that change files under one folder, in every process, and spoils one of them.
 * They are the ones that runner/base/file.c makes.
 *   DISK_ROOT     the folder, as an absolute path without links
 *   DISK_JOURNAL  a file that begins as 16 zero bytes; tests/system/harness/disk.py reads it
 *   DISK_MATCH    a pattern for "CALL PATH"; only calls that match it are counted
 *   DISK_AT       which of them to spoil, from 1
 *   DISK_FAULT    fail:  it gives EIO
 *                 die:   it is the last thing done, and then the runner is killed
 *                 stall: it waits for as long as the file DISK_GATE exists, which it makes
 *   DISK_ROOM     how many bytes may be written before the disk is full
 */
#undef _FILE_OFFSET_BITS
#include "interpose.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A call holds the journal's lock from its beginning to its end, so calls have one order. */
typedef struct {
    const char *name;
    char path[PATH_MAX];
    int journal; /* below 0 for a call that is none of our concern */
    struct {
        int64_t calls;
        int64_t written_bytes;
    } totals;
    bool is_chosen;
} call;

static bool is_set_to(const char *variable, const char *value) {
    const char *found = getenv(variable);
    return found != NULL && strcmp(found, value) == 0;
}

/* Where a name, looked up as openat does, is now. With no name, the descriptor's own file. */
static void locate(int folder, const char *name, char out[PATH_MAX]) {
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, folder == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/%d", folder);
    bool is_relative = name[0] != '/' && readlink(link, path, sizeof path - 1) > 0;
    name += strncmp(name, "./", 2) == 0 ? 2 : 0;
    snprintf(out, PATH_MAX, "%s%s%s", path, is_relative && name[0] != '\0' ? "/" : "", name);
}

static void lock_totals(call *c) {
    if (flock(c->journal, LOCK_EX) != 0
        || pread(c->journal, &c->totals, sizeof c->totals, 0) != sizeof c->totals) {
        abort();
    }
}

static void unlock_totals(const call *c) {
    if (NEXT(pwrite64)(c->journal, &c->totals, sizeof c->totals, 0) != sizeof c->totals) {
        abort();
    }
    flock(c->journal, LOCK_UN);
}

static void die(void) {
    kill(getsid(0), SIGKILL); /* the harness makes the runner a session's leader */
    kill(getpid(), SIGKILL);
}

static void stall(call *c) {
    const char *gate = getenv("DISK_GATE");
    unlock_totals(c);
    if (gate != NULL) {
        close(NEXT(open64)(gate, O_WRONLY | O_CREAT, 0600));
        while (access(gate, F_OK) == 0) {
            usleep(1000);
        }
    }
    lock_totals(c);
}

/* False if the call is to fail. */
static bool begin(call *c, const char *name, int folder, const char *path) {
    const char *root = getenv("DISK_ROOT");
    const char *journal = getenv("DISK_JOURNAL");
    const char *pattern = getenv("DISK_MATCH");
    *c = (call){.name = name, .journal = -1};
    locate(folder, path, c->path);
    if (root == NULL || journal == NULL || strncmp(c->path, root, strlen(root)) != 0) {
        return true;
    }
    c->journal = NEXT(open64)(journal, O_RDWR | O_CLOEXEC);
    lock_totals(c);
    int64_t chosen = setting("DISK_AT", 0);
    if (is_set_to("DISK_FAULT", "die") && c->totals.calls >= chosen) {
        die();
    }
    char line[PATH_MAX + 16];
    snprintf(line, sizeof line, "%s %s", name, c->path);
    c->is_chosen =
        (pattern == NULL || fnmatch(pattern, line, 0) == 0) && ++c->totals.calls == chosen;
    if (c->is_chosen && is_set_to("DISK_FAULT", "stall")) {
        stall(c);
    }
    errno = EIO;
    return !(c->is_chosen && is_set_to("DISK_FAULT", "fail"));
}

static bool begin_on(call *c, const char *name, int descriptor) {
    return begin(c, name, descriptor, "");
}

/* Adds "NAME ERRNO NUMBER SIZE PATH\n" and SIZE bytes to the journal. Returns `result`. */
static int64_t end(call *c, int64_t result, int64_t number, const void *bytes, size_t size) {
    int cause = errno;
    if (c->journal >= 0) {
        lseek(c->journal, 0, SEEK_END);
        dprintf(c->journal, "%s %d %lld %zu %s\n", c->name, result < 0 ? cause : 0,
                (long long)number, size, c->path);
        if (size > 0 && write(c->journal, bytes, size) != (ssize_t)size) {
            abort();
        }
        unlock_totals(c);
        close(c->journal);
        if (c->is_chosen && is_set_to("DISK_FAULT", "die")) {
            die();
        }
    }
    errno = cause;
    return result;
}

static int end_plainly(call *c, int result) {
    return (int)end(c, result, 0, NULL, 0);
}

int openat64(int fd, const char *file, int oflag, ...) {
    if ((oflag & O_CREAT) == 0) {
        return NEXT(openat64)(fd, file, oflag);
    }
    va_list rest;
    va_start(rest, oflag);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    call c;
    return end_plainly(&c,
                       begin(&c, "create", fd, file) ? NEXT(openat64)(fd, file, oflag, mode) : -1);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset) {
    call c;
    if (!begin_on(&c, "write", fd)) {
        return end(&c, -1, offset, NULL, 0);
    }
    int64_t room = c.journal < 0 ? INT64_MAX : setting("DISK_ROOM", INT64_MAX);
    size_t left = (size_t)(room - c.totals.written_bytes);
    errno = ENOSPC;
    ssize_t put = left > 0 ? NEXT(pwrite64)(fd, buf, n < left ? n : left, offset) : -1;
    size_t kept = put > 0 ? (size_t)put : 0;
    c.totals.written_bytes += (int64_t)kept;
    return end(&c, put, offset, buf, kept);
}

int ftruncate64(int fd, off64_t length) {
    call c;
    int result = begin_on(&c, "truncate", fd) ? NEXT(ftruncate64)(fd, length) : -1;
    return (int)end(&c, result, length, NULL, 0);
}

/* The journal knows what a sync has made durable, so the real disk is spared. */
int fsync(int fd) {
    call c;
    return end_plainly(&c, begin_on(&c, "sync", fd) ? 0 : -1);
}

int fdatasync(int fildes) {
    call c;
    return end_plainly(&c, begin_on(&c, "sync", fildes) ? 0 : -1);
}

int sync_file_range(int fd, off64_t offset, off64_t count, unsigned int flags) {
    (void)offset;
    (void)count;
    (void)flags;
    call c;
    return end_plainly(&c, begin_on(&c, "send", fd) ? 0 : -1);
}

int renameat(int oldfd, const char *old, int newfd, const char *new) {
    char target[PATH_MAX];
    locate(newfd, new, target);
    call c;
    int result = begin(&c, "rename", oldfd, old) ? NEXT(renameat)(oldfd, old, newfd, new) : -1;
    return (int)end(&c, result, 0, target, strlen(target));
}

int unlinkat(int fd, const char *name, int flag) {
    call c;
    return end_plainly(&c, begin(&c, "remove", fd, name) ? NEXT(unlinkat)(fd, name, flag) : -1);
}

int mkdirat(int fd, const char *path, mode_t mode) {
    call c;
    return end_plainly(&c, begin(&c, "mkdir", fd, path) ? NEXT(mkdirat)(fd, path, mode) : -1);
}
