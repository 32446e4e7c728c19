#include "base/file.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/units.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LARGEST_TRANSFER_BYTES GIB
#define TEMPORARY_DIGITS 16

static file_kind kind_of(mode_t mode) {
    if (S_ISREG(mode)) {
        return FILE_REGULAR;
    }
    if (S_ISDIR(mode)) {
        return FILE_FOLDER;
    }
    return S_ISLNK(mode) ? FILE_LINK : FILE_SPECIAL;
}

static bool means_absent(int cause) {
    return cause == ENOENT || cause == ENOTDIR;
}

bool file_look(const char *path, file_facts *facts, error *err) {
    struct stat status;
    *facts = (file_facts){.kind = FILE_ABSENT};
    if (lstat(path, &status) != 0) {
        return means_absent(errno) || fail_errno(err, ERROR_SYSTEM, "cannot look at %s", path);
    }
    *facts = (file_facts){kind_of(status.st_mode), (uint64_t)status.st_size};
    return true;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool file_list(const char *folder, file_visitor *visit, void *context, error *err) {
    DIR *listing = opendir(folder);
    if (listing == NULL) {
        return means_absent(errno) || fail_errno(err, ERROR_SYSTEM, "cannot list %s", folder);
    }
    bool ok = true;
    while (ok) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (entry == NULL) {
            ok = errno == 0 || fail_errno(err, ERROR_SYSTEM, "cannot list %s", folder);
            break;
        }
        bool is_dots = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
        ok = is_dots || visit(context, entry->d_name, err);
    }
    closedir(listing);
    return ok;
}

bool file_free_disk(const char *path, uint64_t *free_bytes, error *err) {
    path_text nearest = path_format("%s", path);
    struct statvfs disk;
    while (statvfs(nearest.text, &disk) != 0) {
        if (!means_absent(errno) || strcmp(nearest.text, ".") == 0) {
            return fail_errno(err, ERROR_SYSTEM, "cannot learn the free space at %s", path);
        }
        nearest = path_parent(nearest.text);
    }
    *free_bytes = disk.f_blocks > 0 ? capped_mul(disk.f_bavail, disk.f_frsize) : UINT64_MAX;
    return true;
}

bool file_open(file *f, const char *path, int flags, error *err) {
    int descriptor = -1;
    do {
        descriptor = open(path, flags | O_CLOEXEC | O_NOCTTY, 0666);
    } while (descriptor < 0 && errno == EINTR);
    *f = (file){.path = path, .descriptor = descriptor, .is_open = descriptor >= 0};
    return f->is_open
           || fail_errno(err, ERROR_SYSTEM, "cannot %s %s", flags & O_CREAT ? "create" : "open",
                         path);
}

bool file_create(file *f, const char *path, error *err) {
    const int flags = O_RDWR | O_CREAT | O_EXCL;
    return file_open(f, path, flags, err)
           || (errno == EEXIST && file_remove(path, err) && file_open(f, path, flags, err));
}

bool file_size(const file *f, uint64_t *size_bytes, error *err) {
    struct stat status;
    if (fstat(f->descriptor, &status) != 0) {
        return fail_errno(err, ERROR_SYSTEM, "cannot look at %s", f->path);
    }
    if (!S_ISREG(status.st_mode)) {
        const char *what = S_ISFIFO(status.st_mode) ? "pipe" : "device";
        error_set(err, ERROR_INPUT, "%s is a %s, not a file", f->path,
                  S_ISDIR(status.st_mode) ? "folder" : what);
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return false;
    }
    if (size_bytes != NULL) {
        *size_bytes = (uint64_t)status.st_size;
    }
    return true;
}

bool file_open_input(file *f, const char *path, uint64_t *size_bytes, error *err) {
    if (!file_open(f, path, O_RDONLY | O_NONBLOCK, err)) {
        bool is_the_machine = errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == EIO;
        err->kind = is_the_machine ? ERROR_SYSTEM : ERROR_INPUT;
        return false;
    }
    if (!file_size(f, size_bytes, err)) {
        file_close(f);
        return false;
    }
    return true;
}

void file_close(file *f) {
    if (f->is_open) {
        int cause = errno;
        close(f->descriptor);
        errno = cause;
    }
    f->is_open = false;
    f->descriptor = -1;
}

bool file_read_up_to(const file *f, void *bytes, uint64_t size_bytes, uint64_t offset,
                     uint64_t *read_bytes, error *err) {
    uint64_t done = 0;
    while (done < size_bytes) {
        ssize_t got =
            pread(f->descriptor, (char *)bytes + done,
                  min_u64(size_bytes - done, LARGEST_TRANSFER_BYTES), (off_t)(offset + done));
        if (got == 0) {
            break;
        }
        if (got < 0 && errno != EINTR) {
            return fail_errno(err, ERROR_SYSTEM, "cannot read %s", f->path);
        }
        done += got > 0 ? (uint64_t)got : 0;
    }
    *read_bytes = done;
    return true;
}

bool file_read_at(const file *f, void *bytes, uint64_t size_bytes, uint64_t offset, error *err) {
    uint64_t read_bytes = 0;
    if (!file_read_up_to(f, bytes, size_bytes, offset, &read_bytes, err)) {
        return false;
    }
    errno = 0;
    return read_bytes == size_bytes
           || fail(err, ERROR_SYSTEM, "cannot read %s: it ends before byte %" PRIu64, f->path,
                   offset + size_bytes);
}

bool file_write_at(const file *f, const void *bytes, uint64_t size_bytes, uint64_t offset,
                   error *err) {
    for (uint64_t done = 0; done < size_bytes;) {
        errno = ENOSPC; /* the meaning of a write that takes nothing */
        ssize_t put =
            pwrite(f->descriptor, (const char *)bytes + done,
                   min_u64(size_bytes - done, LARGEST_TRANSFER_BYTES), (off_t)(offset + done));
        if (put <= 0 && errno != EINTR) {
            return fail_errno(err, ERROR_SYSTEM, "cannot write %s", f->path);
        }
        done += put > 0 ? (uint64_t)put : 0;
    }
    return true;
}

bool file_truncate(const file *f, uint64_t size_bytes, error *err) {
    while (ftruncate(f->descriptor, (off_t)size_bytes) != 0) {
        if (errno != EINTR) {
            return fail_errno(err, ERROR_SYSTEM, "cannot cut %s back", f->path);
        }
    }
    return true;
}

bool file_sync(const file *f, error *err) {
    return fdatasync(f->descriptor) == 0
           || fail_errno(err, ERROR_SYSTEM, "cannot sync %s", f->path);
}

bool file_write_back(const file *f, uint64_t offset, uint64_t size_bytes, bool wait, error *err) {
    unsigned flags = SYNC_FILE_RANGE_WRITE;
    if (wait) {
        flags |= SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WAIT_AFTER;
    }
    return sync_file_range(f->descriptor, (off_t)offset, (off_t)size_bytes, flags) == 0
           || errno == ENOSYS || errno == EOPNOTSUPP
           || fail_errno(err, ERROR_SYSTEM, "cannot write %s", f->path);
}

void file_drop_pages(const file *f, uint64_t offset, uint64_t size_bytes) {
    (void)posix_fadvise(f->descriptor, (off_t)offset, (off_t)size_bytes, POSIX_FADV_DONTNEED);
}

/* The stated size is only a first guess: files grow, and those under /proc state none. */
static bool read_to_end(const file *f, uint64_t stated_bytes, uint64_t limit_bytes, arena *a,
                        char **bytes, uint64_t *size_bytes, error *err) {
    uint64_t room = min_u64(stated_bytes > 0 ? stated_bytes : 4 * KIB, limit_bytes);
    while (stated_bytes <= limit_bytes) {
        *bytes = arena_alloc(a, room + 1, 1);
        if (!file_read_up_to(f, *bytes, room + 1, 0, size_bytes, err)) {
            return false;
        }
        if (*size_bytes <= room) {
            return true;
        }
        stated_bytes = *size_bytes;
        room = min_u64(4 * room, limit_bytes);
    }
    errno = EFBIG;
    return fail(err, ERROR_INPUT, "%s is larger than the limit of %s", f->path,
                format_bytes(limit_bytes).text);
}

bool file_read_all(const char *path, uint64_t limit_bytes, arena *a, char **bytes,
                   uint64_t *size_bytes, error *err) {
    file f = {0};
    uint64_t size = 0;
    bool ok = file_open_input(&f, path, &size, err)
              && read_to_end(&f, size, limit_bytes, a, bytes, &size, err);
    file_close(&f);
    if (ok && size_bytes != NULL) {
        *size_bytes = size;
    }
    return ok;
}

/* Process ids repeat between the machines that share a folder, so the name is random. */
static path_text temporary_beside(const char *path) {
    uint64_t tag = 0;
    if (getrandom(&tag, sizeof tag, GRND_NONBLOCK) != (ssize_t)sizeof tag) {
        tag = clock_now_ns() ^ ((uint64_t)getpid() << 40);
    }
    const char *name = path_name(path);
    return path_format("%.*s.%.200s.%0*" PRIx64 ".tmp", (int)(name - path), path, name,
                       TEMPORARY_DIGITS, tag);
}

bool file_is_leftover(const char *name, const char *target_name) {
    size_t ending = strlen("..tmp") + TEMPORARY_DIGITS;
    if (name[0] != '.' || strlen(name) <= 1 + ending) {
        return false;
    }
    size_t length = strlen(name) - 1 - ending;
    const char *tag = name + 1 + length;
    return tag[0] == '.' && strspn(tag + 1, "0123456789abcdef") == TEMPORARY_DIGITS
           && strcmp(tag + 1 + TEMPORARY_DIGITS, ".tmp") == 0
           && (target_name == NULL
               || (strlen(target_name) == length && memcmp(name + 1, target_name, length) == 0));
}

/* A network file system may tell of a failed write only now. */
static bool close_written(file *f, error *err) {
    f->is_open = false;
    return close(f->descriptor) == 0 || errno == EINTR
           || fail_errno(err, ERROR_SYSTEM, "cannot write %s", f->path);
}

bool file_replace(const char *path, const void *bytes, uint64_t size_bytes,
                  file_durability durability, error *err) {
    path_text temporary = temporary_beside(path);
    file f = {0};
    if (!file_create(&f, temporary.text, err)) {
        return fail_errno(err, ERROR_SYSTEM, "cannot write %s", path);
    }
    f.path = path;
    bool ok = file_write_at(&f, bytes, size_bytes, 0, err)
              && (durability == FILE_QUICK || file_sync(&f, err)) && close_written(&f, err);
    file_close(&f);
    if (!ok || !file_rename(temporary.text, path, err)) {
        int cause = errno;
        unlink(temporary.text);
        errno = cause;
        return false;
    }
    return durability == FILE_QUICK || file_sync_folder(path_parent(path).text, err);
}

bool file_rename(const char *from, const char *to, error *err) {
    return rename(from, to) == 0
           || fail_errno(err, ERROR_SYSTEM, "cannot rename %s to %s", from, to);
}

bool file_remove(const char *path, error *err) {
    return unlink(path) == 0 || means_absent(errno)
           || fail_errno(err, ERROR_SYSTEM, "cannot remove %s", path);
}

static bool make_folder(const char *path) {
    struct stat status;
    if (mkdir(path, 0777) == 0) {
        return true;
    }
    int cause = errno;
    bool is_there = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    errno = cause;
    return is_there;
}

bool file_make_folders(const char *path, error *err) {
    if (make_folder(path)) {
        return true;
    }
    if (errno != ENOENT || path[0] == '\0') {
        return fail_errno(err, ERROR_SYSTEM, "cannot make the folder %s", path);
    }
    path_text part = path_format("%s/", path);
    for (char *at = part.text + 1; (at = strchr(at, '/')) != NULL; at++) {
        *at = '\0';
        if (!make_folder(part.text)) {
            return fail_errno(err, ERROR_SYSTEM, "cannot make the folder %s", part.text);
        }
        *at = '/';
    }
    return true;
}

bool file_sync_folder(const char *folder, error *err) {
    file f = {0};
    /* EINVAL: this file system does not sync folders. */
    bool ok = file_open(&f, folder, O_RDONLY | O_DIRECTORY, err)
              && (fsync(f.descriptor) == 0 || errno == EINVAL
                  || fail_errno(err, ERROR_SYSTEM, "cannot sync the folder %s", folder));
    file_close(&f);
    return ok;
}
