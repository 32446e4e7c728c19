/* What was costly to learn, by key: a file for each entry, and the latest ones in memory.
 * Entries appear by rename and carry a checksum, so any number of runners may share the folder,
 * and a damaged entry is a miss. A build of clrunner sees only its own entries. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"

typedef struct {
    digest key;
    void *bytes;
    uint64_t size_bytes;
} cache_entry;

/* `(cache){0}` has no folder, and keeps entries in memory alone. */
typedef struct {
    const char *folder;
    digest program;
    bool has_grown; /* the folder, or the driver's; for its guard to clear */
    cache_entry recent[32];
} cache;

/* The folder must outlive the cache. */
void cache_use_folder(cache *c, const char *folder);

/* A copy with a NUL behind it, or NULL. */
const void *cache_find(cache *c, digest key, arena *a, uint64_t *size_bytes);

/* For an entry of a known size. */
MUST_USE bool cache_find_exact(cache *c, digest key, void *out, uint64_t size_bytes);

/* A folder that cannot be written costs only time, so that is no failure. */
void cache_keep(cache *c, digest key, const void *bytes, uint64_t size_bytes);

/* For this process alone. */
void cache_keep_in_memory(cache *c, digest key, const void *bytes, uint64_t size_bytes);

void cache_close(cache *c);
