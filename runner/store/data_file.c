#include "store/data_file.h"

#include "base/checked.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define ADVICE_BYTES (8 * MIB)

/* A file that takes less of RAM than this may stay cached, for `wrap` and for the next job. */
enum { HUGE_SHARE_OF_RAM = 8 };

static bool is_huge(uint64_t size_bytes) {
    uint64_t ram_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return size_bytes > ram_bytes / HUGE_SHARE_OF_RAM;
}

static bool fail_to_read(const char *path, error *err) {
    bool is_mistake = errno == ENOENT || errno == ENOTDIR || errno == EACCES || errno == ELOOP
                      || errno == ENAMETOOLONG;
    return fail_errno(err, is_mistake ? ERROR_INPUT : ERROR_SYSTEM, "cannot read \"%s\"", path);
}

static bool take_size(data_file *file, error *err) {
    struct stat status;
    if (fstat(file->descriptor, &status) != 0) {
        return fail_to_read(file->path, err);
    }
    if (!S_ISREG(status.st_mode)) {
        return fail(err, ERROR_INPUT, "\"%s\" is %s; data must be in an ordinary file", file->path,
                    S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    }
    file->size_bytes = (uint64_t)status.st_size;
    file->spares_cache = is_huge(file->size_bytes);
    return true;
}

bool data_file_open(const char *path, data_file *file, error *err) {
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    *file = (data_file){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (file->descriptor < 0) {
        return fail_to_read(path, err);
    }
    if (!take_size(file, err)) {
        data_file_close(file);
        return false;
    }
    posix_fadvise(file->descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    return true;
}

void data_file_close(data_file *file) {
    if (file->descriptor >= 0) {
        close(file->descriptor);
    }
    file->descriptor = -1;
}

bool data_file_read(const data_file *file, uint64_t offset, void *out, uint64_t size_bytes,
                    error *err) {
    for (uint64_t done = 0; done < size_bytes;) {
        ssize_t got = pread(file->descriptor, (uint8_t *)out + done, size_bytes - done,
                            (off_t)(offset + done));
        if (got == 0) {
            return fail_in_file(err, file->path, "the file was cut short while it was being read");
        }
        if (got < 0 && errno != EINTR) {
            return fail_to_read(file->path, err);
        }
        done += got > 0 ? (uint64_t)got : 0;
    }
    return true;
}

bool data_file_stream(const data_file *file, uint64_t offset, void *out, uint64_t size_bytes,
                      error *err) {
    if (!data_file_read(file, offset, out, size_bytes, err)) {
        return false;
    }
    uint64_t from = round_down(offset, ADVICE_BYTES);
    uint64_t to = round_down(offset + size_bytes, ADVICE_BYTES);
    if (to > from) {
        posix_fadvise(file->descriptor, (off_t)(to + ADVICE_BYTES), (off_t)(to - from),
                      POSIX_FADV_WILLNEED);
        if (file->spares_cache) {
            posix_fadvise(file->descriptor, (off_t)from, (off_t)(to - from), POSIX_FADV_DONTNEED);
        }
    }
    return true;
}
