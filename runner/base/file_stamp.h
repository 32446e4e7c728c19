/* Whether a file has changed, by its inode, size and times. Links are followed. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"

/* Changes whenever the file may have. */
typedef struct {
    bool exists;
    bool is_fresh; /* so new that a further change might leave its times as they are */
    uint64_t size_bytes;
    uint64_t age_ns; /* since its last change */
    digest stamp;
} file_stamp;

file_stamp stamp_of(const char *path);
file_stamp stamp_of_descriptor(int descriptor);

typedef struct {
    const char *path;
    digest stamp;
} stamped_file;

/* Files as they were when they were read. `(stamp_list){0}` is empty. */
typedef struct {
    stamped_file *files;
    uint32_t count;
} stamp_list;

/* Call it before the file is read. */
void stamp_list_add(stamp_list *list, const char *path, arena *a);

/* Nothing may be added to the copy. */
stamp_list stamp_list_copy(const stamp_list *list, arena *a);

/* A file that is away does not count. */
bool stamp_list_has_changed(const stamp_list *list);
