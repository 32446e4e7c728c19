/* Puts the input in the place of one record of a sound folder, then inspects, verifies, resumes and
 * discards that folder. The first byte picks the record and, by its top bit, leaves the record's
 * checksum as it is; otherwise the checksum is mended, so that the fields behind it are reached. */
#include "../unit/store_fixture.h"

#include <unistd.h>
#include <xxhash.h>

enum { LENGTH_AT = 16, ENVELOPE_BYTES = 40, KEEP_CHECKSUM = 0x80 };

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
        folder_disk_bytes(job->folder, &state);
        must(!folder_last_value(&state, "no such output", &value));
    }
    must(folder_verify(job->folder, NULL, &report, &err) || err.kind == ERROR_INPUT);
    job->steps++;
    must(toy_run(job, &err) || err.kind != ERROR_SYSTEM);
    folder_request request = toy_request(job, a);
    must(folder_discard(&request, &err) || err.kind == ERROR_INPUT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const records[] = {"checkpoint.2", "done", "claim", "newest", "discarding"};
    if (size == 0) {
        return 0;
    }
    arena a = {0};
    error err;
    path_text root = scratch_folder();
    toy job = {.folder = path_join(&a, root.text, "job"), .steps = 2, .every = 1};
    const char *neighbour = path_join(&a, root.text, "stack.npy");
    unsigned char *bytes = (unsigned char *)arena_copy(&a, data + 1, size - 1);
    if ((data[0] & KEEP_CHECKSUM) == 0) {
        mend_checksum(bytes, size - 1);
    }
    path_text record = folder_note_path(job.folder, records[data[0] % COUNT_OF(records)]);
    must(toy_run(&job, &err) && file_replace(neighbour, "", 0, FILE_QUICK, &err)
         && file_replace(record.text, bytes, size - 1, FILE_QUICK, &err));
    use_folder(&job, &a);
    must(file_exists(neighbour));
    remove_tree(root.text);
    arena_free(&a);
    return 0;
}
