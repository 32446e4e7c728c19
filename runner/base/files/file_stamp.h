/* Whether a file has changed, by its inode, size and times. Links are followed. */
#pragma once

#include "base/arena.h"
#include "base/files/file_pattern.h"
#include "base/hash.h"
#include "base/name_table.h"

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

/* One stamp for all, with their sizes in whole pages and the newest's age. Unless it is NULL,
 * `each` gets the low half of every file's own. */
file_stamp stamp_of_matches(const file_matches *matches, uint64_t *each);

/* Of a file, or of all that a pattern matches. */
file_stamp stamp_of_files(const char *path);

typedef struct {
    const char *path;
    digest stamp;
} stamped_file;

/* Files as they were when they were read. `(stamp_list){0}` is empty. */
typedef struct {
    stamped_file *files;
    uint32_t count;
} stamp_list;

/* A copy of both, to which nothing may be added. */
stamp_list stamp_list_join(stamp_list first, stamp_list second, arena *a);

/* The age of the newest change, or UINT64_MAX without one. A file that is away does not count. */
uint64_t stamp_list_change_age_ns(const stamp_list *list);

/* Starts as `{.paths = {.arena = a}}`. */
typedef struct {
    stamp_list list;
    name_table paths;
} stamp_set;

/* Call it before the file is read, or looked for. A path keeps its first stamp. Takes NULL. */
void stamp_set_add(stamp_set *set, const char *path);
