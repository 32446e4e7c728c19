#include "input/input_file.h"

#include "base/checked.h"

#include <fcntl.h>
#include <unistd.h>

#define ADVICE_BYTES (8 * MIB)

/* A file that takes less of RAM than this may stay cached, for `wrap` and for the next job. */
enum { HUGE_SHARE_OF_RAM = 8 };

static bool is_huge(uint64_t size_bytes) {
    uint64_t ram_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return size_bytes > ram_bytes / HUGE_SHARE_OF_RAM;
}

bool data_file_open(const char *path, data_file *input, error *err) {
    *input = (data_file){.path = path};
    if (!file_open_input(&input->handle, path, &input->size_bytes, err)) {
        return false;
    }
    input->spares_cache = is_huge(input->size_bytes);
    posix_fadvise(input->handle.descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    return true;
}

void data_file_close(data_file *input) {
    file_close(&input->handle);
}

bool data_file_read(const data_file *input, uint64_t offset, void *out, uint64_t size_bytes,
                    error *err) {
    uint64_t read_bytes = 0;
    return file_read_up_to(&input->handle, out, size_bytes, offset, &read_bytes, err)
           && (read_bytes == size_bytes
               || fail_in_file(err, input->path, "the file was cut short while it was being read"));
}

bool data_file_stream(const data_file *input, uint64_t offset, void *out, uint64_t size_bytes,
                      error *err) {
    if (!data_file_read(input, offset, out, size_bytes, err)) {
        return false;
    }
    uint64_t from = round_down(offset, ADVICE_BYTES);
    uint64_t to = round_down(offset + size_bytes, ADVICE_BYTES);
    if (to > from) {
        posix_fadvise(input->handle.descriptor, (off_t)(to + ADVICE_BYTES), (off_t)(to - from),
                      POSIX_FADV_WILLNEED);
        if (input->spares_cache) {
            file_drop_pages(&input->handle, from, to - from);
        }
    }
    return true;
}
