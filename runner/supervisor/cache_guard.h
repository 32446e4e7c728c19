/* Keeps the cache under its size, among any number of runners.
 *
 * 1. A runner shares the lock on `gate` from the time it looks for a job's kernels until they are
 *    loaded. Trimming needs that lock alone, and is otherwise left to whoever has it.
 * 2. Before a runner lets go, it lists what its jobs need in a file in `needs/`, which counts for
 *    as long as the runner holds a lock on it.
 * 3. `trimmed` holds a size that the cache is known to be under. Whoever adds to it deletes that.
 */
#pragma once

#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "supervisor/cache.h"
#include "supervisor/cache_trim.h"

/* `(cache_guard){0}` does nothing. */
typedef struct {
    cache *findings;
    const char *folder;
    const char *driver; /* as in `trim_request` */
    const logger *log;
    file gate, needs;
    path_text needs_path;
    digest listed;
    bool is_inside;
    uint64_t due_ns;
} cache_guard;

/* Nothing is trimmed from now until `cache_guard_leave`. */
void cache_guard_enter(cache_guard *g);

/* For a runner that is building and loading nothing: keeps only these from being trimmed, and trims
 * if that is due. With any needs it may put this off until a later call. A size of
 * UINT64_MAX trims nothing. */
void cache_guard_leave(cache_guard *g, const cache_need *needs, uint32_t count,
                       uint64_t most_bytes);

void cache_guard_close(cache_guard *g);
