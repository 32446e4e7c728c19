#include "supervisor/cache.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LARGEST_ENTRY_BYTES (64 * MIB)
#define LARGEST_RECENT_BYTES (16 * KIB)

void cache_use_folder(cache *c, const char *folder) {
    struct stat program = {0};
    stat("/proc/self/exe", &program);
    c->folder = folder;
    c->program = digest_add_string((digest){0}, CLRUNNER_VERSION);
    c->program = digest_add_u64(c->program, (uint64_t)program.st_size);
    c->program = digest_add_u64(c->program, (uint64_t)program.st_mtim.tv_sec);
}

static digest stored_key(const cache *c, digest key) {
    return digest_add(c->program, &key, sizeof key);
}

static path_text entry_path(const cache *c, digest key) {
    return path_format("%s/%s", c->folder, digest_hex(stored_key(c, key)).text);
}

/* The newest is first. */
static void move_to_front(cache *c, size_t index) {
    cache_entry entry = c->recent[index];
    memmove(&c->recent[1], &c->recent[0], index * sizeof entry);
    c->recent[0] = entry;
}

/* The oldest's index if there is none. */
static size_t recent_index(const cache *c, digest key) {
    size_t index = 0;
    while (index + 1 < COUNT_OF(c->recent) && !digest_equal(c->recent[index].key, key)) {
        index++;
    }
    return index;
}

void cache_keep_in_memory(cache *c, digest key, const void *bytes, uint64_t size_bytes) {
    move_to_front(c, recent_index(c, key));
    free(c->recent[0].bytes);
    void *copy = size_bytes <= LARGEST_RECENT_BYTES ? malloc(size_bytes + 1) : NULL;
    c->recent[0] = copy != NULL ? (cache_entry){key, memcpy(copy, bytes, size_bytes), size_bytes}
                                : (cache_entry){0};
}

/* A file is the entry's checksum, then its bytes. */
static const void *read_entry(const cache *c, digest key, arena *a, uint64_t *size_bytes) {
    char *bytes = NULL;
    uint64_t file_bytes = 0;
    error missed;
    if (c->folder == NULL
        || !file_read_all(entry_path(c, key).text, LARGEST_ENTRY_BYTES, a, &bytes, &file_bytes,
                          &missed)
        || file_bytes < sizeof(digest)) {
        return NULL;
    }
    *size_bytes = file_bytes - sizeof(digest);
    digest checksum = digest_add(stored_key(c, key), bytes + sizeof(digest), *size_bytes);
    return memcmp(&checksum, bytes, sizeof checksum) == 0 ? bytes + sizeof(digest) : NULL;
}

const void *cache_find(cache *c, digest key, arena *a, uint64_t *size_bytes) {
    size_t index = recent_index(c, key);
    if (c->recent[index].bytes != NULL && digest_equal(c->recent[index].key, key)) {
        move_to_front(c, index);
        *size_bytes = c->recent[0].size_bytes;
        return arena_copy(a, c->recent[0].bytes, *size_bytes);
    }
    const void *bytes = read_entry(c, key, a, size_bytes);
    if (bytes != NULL) {
        cache_keep_in_memory(c, key, bytes, *size_bytes);
        utimensat(AT_FDCWD, entry_path(c, key).text, NULL, 0); /* trimming goes by the last use */
    }
    return bytes;
}

bool cache_find_exact(cache *c, digest key, void *out, uint64_t size_bytes) {
    arena scratch = {0};
    uint64_t found_bytes = 0;
    const void *bytes = cache_find(c, key, &scratch, &found_bytes);
    bool found = bytes != NULL && found_bytes == size_bytes;
    if (found) {
        memcpy(out, bytes, size_bytes);
    }
    arena_free(&scratch);
    return found;
}

void cache_keep(cache *c, digest key, const void *bytes, uint64_t size_bytes) {
    cache_keep_in_memory(c, key, bytes, size_bytes);
    if (c->folder == NULL) {
        return;
    }
    arena scratch = {0};
    digest checksum = digest_add(stored_key(c, key), bytes, size_bytes);
    char *whole = arena_alloc(&scratch, sizeof checksum + size_bytes, 1);
    memcpy(whole, &checksum, sizeof checksum);
    memcpy(whole + sizeof checksum, bytes, size_bytes);
    error ignored;
    bool kept = file_make_folders(c->folder, &ignored)
                && file_replace(entry_path(c, key).text, whole, sizeof checksum + size_bytes,
                                FILE_QUICK, &ignored);
    c->has_grown |= kept;
    arena_free(&scratch);
}

void cache_close(cache *c) {
    for (size_t i = 0; i < COUNT_OF(c->recent); i++) {
        free(c->recent[i].bytes);
    }
    *c = (cache){0};
}
