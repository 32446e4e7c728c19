/* One runner at a time in a job's folder, on this machine or any that shares the folder.
 * The lock ends with the last process that has its descriptor, so a crash leaves none behind. A
 * forked child shares it: a job's worker should keep the descriptors, and other children close
 * them.
 */
#pragma once

#include "base/file.h"
#include "host/host_name.h"

/* `(folder_lock){0}` is not held. */
typedef struct {
    int descriptor;
    bool is_held;
    file folder; /* open; its holder changes files through this alone */
} folder_lock;

typedef struct {
    bool is_held;
    int64_t pid; /* 0, and no host, if the holder has not named itself yet */
    host_text host;
} lock_holder;

/* Makes the folder and its hidden subfolder where they are missing, and borrows the path. If
 * another runner holds the lock, fails with ERROR_SYSTEM and a message that names it. With `holder`
 * it fills that and never waits; with NULL it waits a while for a runner that has been killed. */
MUST_USE bool lock_take(const char *folder, folder_lock *lock, lock_holder *holder, error *err);

/* Fails if the lock's file has left its folder, which another runner could then take. */
MUST_USE bool lock_check(const folder_lock *lock, error *err);

/* Whether the folder's path now leads elsewhere, or nowhere. */
bool lock_has_moved(const folder_lock *lock);

/* Also for children that still have the descriptor. Takes a lock that is not held. */
void lock_release(folder_lock *lock);

/* Takes nothing and writes nothing, so it never disturbs a runner. Sees this process's locks too.
 */
lock_holder lock_test(const char *folder);
