#include "store/lock.h"

#include "base/clock.h"
#include "store/file_names.h"
#include "store/stored_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The holder's name always takes as many bytes, so one write replaces it. */
#define NAME_BYTES 288
#define DYING_WAIT_NS (10 * SECOND_NS)
#define NAMING_WAIT_NS (500 * MILLISECOND_NS)
#define RETRY_NS (10 * MILLISECOND_NS)

static int control(int descriptor, int command, short *type) {
    struct flock whole = {.l_type = *type, .l_whence = SEEK_SET};
    int result = fcntl(descriptor, command, &whole);
    *type = whole.l_type;
    return result;
}

static lock_holder read_holder(const file *f) {
    lock_holder holder = {.is_held = true};
    char name[NAME_BYTES + 1] = "";
    uint64_t read_bytes = 0;
    error ignored;
    if (file_read_up_to(f, name, NAME_BYTES, 0, &read_bytes, &ignored)) {
        char *host = name;
        long long pid = strtoll(name, &host, 10);
        if (pid > 0 && pid <= INT32_MAX && *host++ == ' ') {
            holder.pid = pid;
            snprintf(holder.host.text, sizeof holder.host.text, "%.*s", (int)strcspn(host, " \n"),
                     host);
        }
    }
    return holder;
}

/* A full disk must not keep --restart from freeing it, so a nameless lock will do. */
static void write_holder(const file *f) {
    char name[NAME_BYTES + 1];
    snprintf(name, sizeof name, "%-*s\n", NAME_BYTES - 1,
             layout_name("%d %s", getpid(), host_name().text).text);
    error ignored;
    bool is_named = file_write_at(f, name, NAME_BYTES, 0, &ignored);
    (void)is_named;
}

/* A killed runner's worker holds the lock until it has given its memory back. */
static uint64_t patience_ns(const lock_holder *holder) {
    if (holder->pid == 0) {
        return NAMING_WAIT_NS;
    }
    bool has_died = strcmp(holder->host.text, host_name().text) == 0
                    && kill((pid_t)holder->pid, 0) != 0 && errno == ESRCH;
    return has_died ? DYING_WAIT_NS : 0;
}

static bool fail_held(const char *folder, const lock_holder *holder, error *err) {
    error_set(err, ERROR_SYSTEM, "%s is locked by another clrunner", folder);
    if (holder->pid != 0) {
        error_append(err, ": process %" PRId64 " on %s", holder->pid, holder->host.text);
    }
    error_append(err, "\n  Wait for it, stop it, or choose another folder with --out.");
    return false;
}

static bool take(const file *f, bool may_wait, lock_holder *holder, error *err) {
    uint64_t began_ns = clock_now_ns();
    short type = F_WRLCK;
    while (control(f->descriptor, F_OFD_SETLK, &type) != 0) {
        if (errno != EAGAIN && errno != EACCES && errno != EINTR) {
            error_set_errno(err, ERROR_SYSTEM, "cannot lock %s", file_path(f).text);
            error_append(err, "\n  Results need a file system with fcntl locks.");
            return false;
        }
        *holder = read_holder(f);
        if (!may_wait || clock_now_ns() - began_ns >= patience_ns(holder)) {
            return fail_held(f->folder->path, holder, err);
        }
        clock_sleep_ns(RETRY_NS);
    }
    *holder = (lock_holder){0};
    return true;
}

bool lock_take(const char *folder, folder_lock *lock, lock_holder *holder, error *err) {
    lock_holder other = {0};
    file f = {0};
    *lock = (folder_lock){0};
    lock->is_held = file_make_folders(file_path_in(FOLDER_AT(folder), LAYOUT_HIDDEN).text, err)
                    && file_open(&lock->folder, folder, O_PATH | O_DIRECTORY, err)
                    && stored_check(&lock->folder, LAYOUT_HIDDEN, STORED_FOLDER_OR_NOTHING, 0, err)
                    && file_open_in(&f, &lock->folder, LAYOUT_LOCK,
                                    O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK, err)
                    && take(&f, holder == NULL, &other, err);
    if (lock->is_held) {
        write_holder(&f);
    } else {
        file_close(&f);
        file_close(&lock->folder);
    }
    lock->descriptor = f.descriptor;
    if (holder != NULL) {
        *holder = other;
    }
    return lock->is_held;
}

bool lock_check(const folder_lock *lock, error *err) {
    struct stat held;
    struct stat there;
    return (fstat(lock->descriptor, &held) == 0
            && fstatat(lock->folder.descriptor, LAYOUT_LOCK, &there, 0) == 0
            && held.st_ino == there.st_ino)
           || fail(err, ERROR_SYSTEM,
                   "%s was moved or deleted while the job ran, so nothing more is written there\n  "
                   "Move a job's folder only as a whole.",
                   file_path_in(&lock->folder, LAYOUT_LOCK).text);
}

bool lock_has_moved(const folder_lock *lock) {
    return !file_is_same_in(&lock->folder, ".", lock->folder.path);
}

void lock_release(folder_lock *lock) {
    if (lock->is_held) {
        short type = F_UNLCK;
        control(lock->descriptor, F_OFD_SETLK, &type);
        close(lock->descriptor);
    }
    file_close(&lock->folder);
    *lock = (folder_lock){.descriptor = -1};
}

lock_holder lock_test(const char *folder) {
    path_text path = file_path_in(FOLDER_AT(folder), LAYOUT_LOCK);
    lock_holder holder = {0};
    file f = {0};
    error ignored;
    short type = F_WRLCK;
    if (file_open_input(&f, path.text, NULL, &ignored)
        && control(f.descriptor, F_OFD_GETLK, &type) == 0 && type != F_UNLCK) {
        holder = read_holder(&f);
    }
    file_close(&f);
    return holder;
}
