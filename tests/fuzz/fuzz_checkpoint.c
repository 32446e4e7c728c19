/* Puts the input in the place of one record of a sound folder, then inspects, verifies, resumes and
 * discards that folder. The first byte picks the record and, by its top bit, leaves the record's
 * checksum as it is; otherwise the checksum is mended, so that the fields behind it are reached. */
#include "../unit/store_fixture.h"

#include "store/claim.h"
#include "store/progress_record.h"

#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

enum { LENGTH_AT = 16, ENVELOPE_BYTES = 40, KEEP_CHECKSUM = 0x80, SAMPLE = 256 };

/* Nothing here needs to outlive a power cut, and syncs would take most of the time. */
int fsync(int fd) {
    return fd < 0;
}

int fdatasync(int fildes) {
    return fildes < 0;
}

static void must(bool holds) {
    if (!holds) {
        abort();
    }
}

static void mend_checksum(unsigned char *bytes, size_t size) {
    uint64_t length = 0;
    if (size >= ENVELOPE_BYTES + sizeof length) {
        memcpy(&length, bytes + LENGTH_AT, sizeof length);
        if (length <= size - ENVELOPE_BYTES - sizeof length) {
            uint64_t sum = XXH3_64bits(bytes, ENVELOPE_BYTES + length);
            memcpy(bytes + ENVELOPE_BYTES + length, &sum, sizeof sum);
        }
    }
}

static void use_folder(toy *job, arena *a) {
    error err;
    folder_state state;
    verify_report report;
    number value;
    if (folder_inspect(job->folder, a, &state, &err)) {
        folder_disk_bytes(job->folder, (output_list){toy_outputs, TOY_OUTPUTS}, &state);
        must(!folder_last_value(&state, "no such output", &value));
    }
    must(folder_verify(job->folder, NULL, NULL, &report, &err) || err.kind == ERROR_INPUT);
    job->steps++;
    must(toy_run(job, &err) || err.kind != ERROR_SYSTEM);
    folder_request request = toy_request(job, a);
    folder_lock lock;
    must(lock_take(job->folder, &lock, NULL, &err));
    must(folder_discard(&lock, &request, &err) || err.kind == ERROR_INPUT);
    lock_release(&lock);
}

static void try_in_folder(const char *name, const void *bytes, size_t size, arena *a) {
    error err;
    path_text root = scratch_folder();
    toy job = {.folder = path_join(a, root.text, "job"), .steps = 2, .every = 1};
    const char *neighbour = path_join(a, root.text, "stack.npy");
    must(toy_run(&job, &err) && file_replace(neighbour, "", 0, FILE_QUICK, &err)
         && file_replace(path_format("%s/" LAYOUT_HIDDEN "/%s", job.folder, name).text, bytes, size,
                         FILE_QUICK, &err));
    use_folder(&job, a);
    must(file_exists(neighbour));
    remove_tree(root.text);
}

static void one_number(record *r, void *subject) {
    (void)subject;
    record_number(r, 0, UINT64_MAX);
}

/* A folder takes a hundred times as long as parsing, and all that fails to parse is treated alike:
 * so of those inputs only a sample gets one. */
static bool is_worth_a_folder(const void *bytes, size_t size, arena *a) {
    error err;
    file memory = {"memory", memfd_create("record", MFD_CLOEXEC), true, NULL};
    path_text path = path_format("/proc/self/fd/%d", memory.descriptor);
    must(file_write_at(&memory, bytes, size, 0, &err));
    static const record_kind newest = {"last", one_number};
    record r;
    bool parses =
        record_read(NULL, path.text, &CHECKPOINT_RECORD, &(stored_progress){0}, a, &r, &err)
        || record_read(NULL, path.text, &DONE_RECORD, &(stored_progress){0}, a, &r, &err)
        || record_read(NULL, path.text, &CLAIM_RECORD, &(claim){0}, a, &r, &err)
        || record_read(NULL, path.text, &newest, NULL, a, &r, &err);
    file_close(&memory);
    return parses || XXH3_64bits(bytes, size) % SAMPLE == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const records[] = {"checkpoint.2", "done", "claim", "newest", "discarding"};
    if (size == 0) {
        return 0;
    }
    arena a = {0};
    unsigned char *bytes = (unsigned char *)arena_copy(&a, data + 1, size - 1);
    if ((data[0] & KEEP_CHECKSUM) == 0) {
        mend_checksum(bytes, size - 1);
    }
    if (is_worth_a_folder(bytes, size - 1, &a)) {
        try_in_folder(records[data[0] % COUNT_OF(records)], bytes, size - 1, &a);
    }
    arena_free(&a);
    return 0;
}
