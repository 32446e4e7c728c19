#include "store/data_file.h"

#include "base/checked.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ADVICE_BYTES (8 * MIB)
#define LEAST_DIRECT_FILE_BYTES (64 * MIB)
#define LEAST_DIRECT_READ_BYTES MIB
#define CACHE_SAMPLES 16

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

static bool is_mostly_cached(const data_file *input) {
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t cached = 0;
    for (uint64_t i = 0; i < CACHE_SAMPLES; i++) {
        off_t offset = (off_t)round_down(input->size_bytes / CACHE_SAMPLES * i, page_bytes);
        void *page =
            mmap(NULL, page_bytes, PROT_READ, MAP_SHARED, input->handle.descriptor, offset);
        unsigned char resident = 1;
        if (page != MAP_FAILED) {
            mincore(page, page_bytes, &resident);
            munmap(page, page_bytes);
        }
        cached += resident & 1;
    }
    return cached > CACHE_SAMPLES / 2;
}

void data_file_consider_direct(data_file *input, bool again) {
    input->is_direct = input->size_bytes >= LEAST_DIRECT_FILE_BYTES
                       && (!again || input->spares_cache) && !is_mostly_cached(input);
}

/* Whole pages go straight to `out`, and the ragged ends through a page of our own. */
static bool read_pages(int descriptor, uint64_t offset, unsigned char *out, uint64_t size_bytes) {
    _Alignas(DATA_PAGE_BYTES) unsigned char page[DATA_PAGE_BYTES];
    while (size_bytes > 0) {
        uint64_t inside = offset % DATA_PAGE_BYTES;
        bool is_ragged = inside > 0 || size_bytes < DATA_PAGE_BYTES;
        ssize_t got = pread(descriptor, is_ragged ? page : out,
                            is_ragged ? sizeof page : round_down(size_bytes, DATA_PAGE_BYTES),
                            (off_t)(offset - inside));
        if (got <= (ssize_t)inside) {
            return false;
        }
        uint64_t taken = min_u64((uint64_t)got - inside, size_bytes);
        if (is_ragged) {
            memcpy(out, page + inside, taken);
        }
        offset += taken;
        out += taken;
        size_bytes -= taken;
    }
    return true;
}

/* Not every file system or memory allows it. The usual way is then tried, and reports any fault. */
static bool stream_directly(const data_file *input, uint64_t offset, void *out,
                            uint64_t size_bytes) {
    int descriptor = input->handle.descriptor;
    if (!input->is_direct || size_bytes < LEAST_DIRECT_READ_BYTES
        || ((uintptr_t)out - offset) % DATA_PAGE_BYTES != 0) {
        return false;
    }
    int flags = fcntl(descriptor, F_GETFL);
    bool ok = fcntl(descriptor, F_SETFL, flags | O_DIRECT) == 0
              && read_pages(descriptor, offset, out, size_bytes);
    fcntl(descriptor, F_SETFL, flags);
    return ok;
}

bool data_file_stream(const data_file *input, uint64_t offset, void *out, uint64_t size_bytes,
                      error *err) {
    if (stream_directly(input, offset, out, size_bytes)) {
        return true;
    }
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
