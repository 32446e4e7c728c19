#include "input/input_file.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/units.h"

#include <fcntl.h>
#include <unistd.h>

#define ADVICE_BYTES (8 * MIB)
#define DIGEST_BLOCK_BYTES (256 * KIB) /* stored identities depend on it */

/* A file that is being written again may yet get its old bytes, so it is judged once it is quiet.
 */
#define QUIET_NS (500 * MILLISECOND_NS)
#define PATIENCE_NS (3 * SECOND_NS)
#define RETRY_NS (5 * MILLISECOND_NS)

/* A file that takes less of RAM than this may stay cached, for `wrap` and for the next job. */
enum { HUGE_SHARE_OF_RAM = 8 };

bool data_is_huge(uint64_t size_bytes) {
    uint64_t ram_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return size_bytes > ram_bytes / HUGE_SHARE_OF_RAM;
}

bool data_file_open(const char *path, data_file *input, error *err) {
    *input = (data_file){.path = path};
    if (!file_open_input(&input->handle, path, &input->size_bytes, err)) {
        return false;
    }
    input->spares_cache = data_is_huge(input->size_bytes);
    posix_fadvise(input->handle.descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    return true;
}

void data_file_close(data_file *input) {
    file_close(&input->handle);
}

static bool read_exactly(const data_file *input, uint64_t offset, void *out, uint64_t size_bytes,
                         error *err) {
    uint64_t read_bytes = 0;
    return file_read_up_to(&input->handle, out, size_bytes, offset, &read_bytes, err)
           && (read_bytes == size_bytes
               || fail_in_file(err, input->path, "the file was cut short while it was being read"));
}

static void advise_past(const data_file *input, uint64_t offset, uint64_t size_bytes) {
    uint64_t from = round_down(offset, ADVICE_BYTES);
    uint64_t to = round_down(offset + size_bytes, ADVICE_BYTES);
    if (to > from) {
        posix_fadvise(input->handle.descriptor, (off_t)(to + ADVICE_BYTES), (off_t)(to - from),
                      POSIX_FADV_WILLNEED);
        if (input->spares_cache) {
            file_drop_pages(&input->handle, from, to - from);
        }
    }
}

/* What was hashed ---------------------------------------------------------------------------- */

static bool hash(const data_file *input, uint64_t size_bytes, digest *out, error *err) {
    unsigned char block[DIGEST_BLOCK_BYTES];
    *out = (digest){0};
    for (uint64_t at = 0; at < size_bytes; at += sizeof block) {
        uint64_t length = min_u64(sizeof block, size_bytes - at);
        if (!read_exactly(input, at, block, length, err)) {
            return false;
        }
        advise_past(input, at, length);
        *out = digest_add(*out, block, length);
    }
    return true;
}

bool data_digest(const char *path, digest *out, error *err) {
    data_file input;
    bool ok = data_file_open(path, &input, err) && hash(&input, input.size_bytes, out, err);
    data_file_close(&input);
    return ok;
}

bool data_fail_changed(const char *path, error *err) {
    return fail(
        err, ERROR_INPUT,
        "%s has changed since it was checked\n  None of its new bytes is in the results. Restore "
        "it to go on, or run again, with --restart if there are results, to use the new ones.",
        path);
}

static bool has_stamp(const data_file *input, digest stamp) {
    return digest_equal(stamp_of_descriptor(input->handle.descriptor).stamp, stamp);
}

bool data_prove_again(data_proof *proof, const data_witness *witness, const char *path,
                      error *err) {
    digest refuted = {0};
    for (uint64_t began_ns = clock_now_ns(); clock_now_ns() - began_ns < PATIENCE_NS;
         clock_sleep_ns(RETRY_NS)) {
        file_stamp now = witness->stamp(witness->context);
        if (!now.is_fresh && !digest_equal(now.stamp, refuted)) {
            digest contents;
            bool is_read = witness->hash(witness->context, &contents, err);
            bool is_steady = digest_equal(witness->stamp(witness->context).stamp, now.stamp);
            if (is_steady && (!is_read || digest_equal(contents, proof->contents))) {
                proof->stamp = is_read ? now.stamp : (digest){0};
                return is_read;
            }
            refuted = now.stamp;
        } else if (!now.is_fresh && now.age_ns >= QUIET_NS) {
            break;
        }
    }
    return data_fail_changed(path, err);
}

/* Another file may have taken the name. If none has it, the open one will do. */
static file_stamp stamp_anew(const void *file_of_data) {
    const data_file *input = file_of_data;
    file named = {0};
    error ignored;
    if (file_open_input(&named, input->path, NULL, &ignored)) {
        dup3(named.descriptor, input->handle.descriptor, O_CLOEXEC);
        file_close(&named);
    }
    return stamp_of_descriptor(input->handle.descriptor);
}

static bool hash_anew(const void *file_of_data, digest *out, error *err) {
    const data_file *input = file_of_data;
    return hash(input, stamp_of_descriptor(input->handle.descriptor).size_bytes, out, err);
}

static bool prove_again(const data_file *input, error *err) {
    return data_prove_again(input->proof, &(data_witness){stamp_anew, hash_anew, input},
                            input->path, err);
}

bool data_file_hold_to(data_file *input, data_proof *proof, error *err) {
    input->proof = proof;
    while (proof != NULL) {
        file_stamp now = stamp_of_descriptor(input->handle.descriptor);
        input->size_bytes = now.size_bytes;
        if (now.exists && digest_equal(now.stamp, proof->stamp)) {
            break;
        }
        if (!prove_again(input, err)) {
            return false;
        }
    }
    return true;
}

/* Reading ------------------------------------------------------------------------------------ */

bool data_file_pass_over(data_file *input, uint64_t size_bytes, error *err) {
    if (size_bytes > input->size_bytes) {
        return fail_in_file(err, input->path,
                            "the file has %s bytes, fewer than its `offset` of %s",
                            format_count(input->size_bytes).text, format_count(size_bytes).text);
    }
    input->start_bytes = size_bytes;
    input->size_bytes -= size_bytes;
    return true;
}

/* A write changes the stamp before the bytes, so one look afterwards vouches for all of them. */
bool data_file_read(const data_file *input, uint64_t offset, void *out, uint64_t size_bytes,
                    error *err) {
    for (;;) {
        bool is_read = read_exactly(input, input->start_bytes + offset, out, size_bytes, err);
        if (input->proof == NULL || has_stamp(input, input->proof->stamp)) {
            return is_read;
        }
        if (!prove_again(input, err)) {
            return false;
        }
    }
}

bool data_file_stream(const data_file *input, uint64_t offset, void *out, uint64_t size_bytes,
                      error *err) {
    if (!data_file_read(input, offset, out, size_bytes, err)) {
        return false;
    }
    advise_past(input, input->start_bytes + offset, size_bytes);
    return true;
}
