#include "base/file.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/units.h"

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

path_text file_path_in(const file *folder, const char *name) {
    if (folder == NULL || strcmp(name, ".") == 0) {
        return path_format("%s", folder == NULL ? name : folder->path);
    }
    return path_format("%s/%s", folder->path, name);
}

static bool is_held_open(const file *folder) {
    return folder != NULL && folder->is_open;
}

/* The two arguments of openat(2) and its kin. */
#define AT(folder, name)                                                                           \
    is_held_open(folder) ? (folder)->descriptor : AT_FDCWD,                                        \
        is_held_open(folder) ? (name) : file_path_in(folder, name).text

/* Returns false. */
static bool fail_to(const char *verb, const file *folder, const char *name, error *err) {
    return fail_errno(err, ERROR_SYSTEM, "cannot %s %s", verb, file_path_in(folder, name).text);
}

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

bool file_look_in(const file *folder, const char *name, file_facts *facts, error *err) {
    struct stat status;
    *facts = (file_facts){.kind = FILE_ABSENT};
    if (fstatat(AT(folder, name), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        return means_absent(errno) || fail_to("look at", folder, name, err);
    }
    *facts = (file_facts){kind_of(status.st_mode), (uint64_t)status.st_size};
    return true;
}

bool file_exists_in(const file *folder, const char *name) {
    return faccessat(AT(folder, name), F_OK, 0) == 0;
}

bool file_is_same_in(const file *folder, const char *name, const char *other_path) {
    struct stat one;
    struct stat other;
    return fstatat(AT(folder, name), &one, 0) == 0 && stat(other_path, &other) == 0
           && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

bool file_listing_next(file_listing *l, bool *ok, error *err) {
    if (l->entries == NULL && *ok) {
        int descriptor = openat(AT(l->folder, l->path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        l->entries = descriptor >= 0 ? fdopendir(descriptor) : NULL;
        *ok = l->entries != NULL || means_absent(errno) || fail_to("list", l->folder, l->path, err);
    }
    while (l->entries != NULL) {
        errno = 0;
        const struct dirent *entry = *ok ? readdir(l->entries) : NULL;
        if (entry == NULL) {
            *ok = *ok && (errno == 0 || fail_to("list", l->folder, l->path, err));
            closedir(l->entries);
            l->entries = NULL;
        } else if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            l->name = entry->d_name;
            return true;
        }
    }
    return false;
}

bool file_list(const char *folder, file_visitor *visit, void *context, error *err) {
    bool ok = true;
    for (file_listing l = {.path = folder}; file_listing_next(&l, &ok, err);) {
        ok = visit(context, l.name, err);
    }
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

bool file_open_in(file *f, const file *folder, const char *name, int flags, error *err) {
    int descriptor =
        (int)TEMP_FAILURE_RETRY(openat(AT(folder, name), flags | O_CLOEXEC | O_NOCTTY, 0666));
    *f = (file){name, descriptor, descriptor >= 0, folder};
    return f->is_open || fail_to(flags & O_CREAT ? "create" : "open", folder, name, err);
}

bool file_create_in(file *f, const file *folder, const char *name, error *err) {
    const int flags = O_RDWR | O_CREAT | O_EXCL;
    return file_open_in(f, folder, name, flags, err)
           || (errno == EEXIST && file_remove_in(folder, name, err)
               && file_open_in(f, folder, name, flags, err));
}

bool file_size(const file *f, uint64_t *size_bytes, error *err) {
    struct stat status;
    if (fstat(f->descriptor, &status) != 0) {
        return fail_to("look at", f->folder, f->path, err);
    }
    if (!S_ISREG(status.st_mode)) {
        const char *what = S_ISFIFO(status.st_mode) ? "pipe" : "device";
        error_set(err, ERROR_INPUT, "%s is a %s, not a file", file_path(f).text,
                  S_ISDIR(status.st_mode) ? "folder" : what);
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return false;
    }
    if (size_bytes != NULL) {
        *size_bytes = (uint64_t)status.st_size;
    }
    return true;
}

bool file_open_input_in(file *f, const file *folder, const char *name, uint64_t *size_bytes,
                        error *err) {
    if (!file_open_in(f, folder, name, O_RDONLY | O_NONBLOCK, err)) {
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
            return fail_to("read", f->folder, f->path, err);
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
           || fail(err, ERROR_SYSTEM, "cannot read %s: it ends before byte %" PRIu64,
                   file_path(f).text, offset + size_bytes);
}

bool file_write_at(const file *f, const void *bytes, uint64_t size_bytes, uint64_t offset,
                   error *err) {
    for (uint64_t done = 0; done < size_bytes;) {
        errno = ENOSPC; /* the meaning of a write that takes nothing */
        ssize_t put =
            pwrite(f->descriptor, (const char *)bytes + done,
                   min_u64(size_bytes - done, LARGEST_TRANSFER_BYTES), (off_t)(offset + done));
        if (put <= 0 && errno != EINTR) {
            return fail_to("write", f->folder, f->path, err);
        }
        done += put > 0 ? (uint64_t)put : 0;
    }
    return true;
}

bool file_truncate(const file *f, uint64_t size_bytes, error *err) {
    return TEMP_FAILURE_RETRY(ftruncate(f->descriptor, (off_t)size_bytes)) == 0
           || fail_errno(err, ERROR_SYSTEM, "cannot cut %s back", file_path(f).text);
}

bool file_sync(const file *f, error *err) {
    return fdatasync(f->descriptor) == 0 || fail_to("sync", f->folder, f->path, err);
}

bool file_write_back(const file *f, uint64_t offset, uint64_t size_bytes, bool wait, error *err) {
    unsigned flags = SYNC_FILE_RANGE_WRITE;
    if (wait) {
        flags |= SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WAIT_AFTER;
    }
    return sync_file_range(f->descriptor, (off_t)offset, (off_t)size_bytes, flags) == 0
           || errno == ENOSYS || errno == EOPNOTSUPP || fail_to("write", f->folder, f->path, err);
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
    return fail(err, ERROR_INPUT, "%s is larger than the limit of %s", file_path(f).text,
                format_bytes(limit_bytes).text);
}

bool file_read_all_in(const file *folder, const char *name, uint64_t limit_bytes, arena *a,
                      char **bytes, uint64_t *size_bytes, error *err) {
    file f = {0};
    uint64_t size = 0;
    bool ok = file_open_input_in(&f, folder, name, &size, err)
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
    return close(f->descriptor) == 0 || errno == EINTR || fail_to("write", f->folder, f->path, err);
}

bool file_replace_in(const file *folder, const char *name, const void *bytes, uint64_t size_bytes,
                     file_durability durability, error *err) {
    path_text temporary = temporary_beside(name);
    file f = {0};
    if (!file_create_in(&f, folder, temporary.text, err)) {
        return fail_to("write", folder, name, err);
    }
    f.path = name;
    bool ok = file_write_at(&f, bytes, size_bytes, 0, err)
              && (durability == FILE_QUICK || file_sync(&f, err)) && close_written(&f, err);
    file_close(&f);
    if (!ok || !file_rename_in(folder, temporary.text, name, err)) {
        int cause = errno;
        unlinkat(AT(folder, temporary.text), 0);
        errno = cause;
        return false;
    }
    return durability == FILE_QUICK || file_sync_folder_in(folder, path_parent(name).text, err);
}

bool file_rename_in(const file *folder, const char *from, const char *to, error *err) {
    return renameat(AT(folder, from), AT(folder, to)) == 0
           || fail_errno(err, ERROR_SYSTEM, "cannot rename %s to %s",
                         file_path_in(folder, from).text, file_path_in(folder, to).text);
}

bool file_remove_in(const file *folder, const char *name, error *err) {
    return unlinkat(AT(folder, name), 0) == 0 || means_absent(errno)
           || fail_to("remove", folder, name, err);
}

void file_remove_if_empty_in(const file *folder, const char *name) {
    unlinkat(AT(folder, name), AT_REMOVEDIR);
}

static bool make_folder(const file *folder, const char *name, error *err) {
    struct stat status;
    if (mkdirat(AT(folder, name), 0777) == 0) {
        return true;
    }
    int cause = errno;
    bool is_there = fstatat(AT(folder, name), &status, 0) == 0 && S_ISDIR(status.st_mode);
    errno = cause;
    return is_there || fail_to("make the folder", folder, name, err);
}

bool file_make_folders_in(const file *folder, const char *name, error *err) {
    if (make_folder(folder, name, err)) {
        return true;
    }
    if (errno != ENOENT || name[0] == '\0') {
        return false;
    }
    path_text part = path_format("%s/", name);
    for (char *at = part.text + 1; (at = strchr(at, '/')) != NULL; at++) {
        *at = '\0';
        if (!make_folder(folder, part.text, err)) {
            return false;
        }
        *at = '/';
    }
    return true;
}

bool file_sync_folder_in(const file *folder, const char *name, error *err) {
    file f = {0};
    /* EINVAL: this file system does not sync folders. */
    bool ok = file_open_in(&f, folder, name, O_RDONLY | O_DIRECTORY, err)
              && (fsync(f.descriptor) == 0 || errno == EINVAL
                  || fail_to("sync the folder", folder, name, err));
    file_close(&f);
    return ok;
}
