/* Paths as text. Nothing here looks at the disk. */
#pragma once

#include "base/arena.h"
#include "base/limits.h"

/* One that did not fit is left too long for the system, so it names no other file. */
typedef struct {
    char text[LIMIT_PATH_BYTES + 1];
} path_text;

PRINTF_LIKE(1, 2) path_text path_format(const char *format, ...);

/* `name` itself if it is absolute or `folder` is "." or empty. */
char *path_join(arena *a, const char *folder, const char *name);

/* Whether it is "~" or starts with "~/". */
bool path_starts_at_home(const char *path);

/* Such a path with $HOME in place of the "~"; NULL if HOME is not set. */
char *path_from_home(arena *a, const char *path);

/* "a/b" of "a/b/c", "." of "c", "/" of "/c". */
path_text path_parent(const char *path);
char *path_folder(arena *a, const char *path);

/* "c" of "a/b/c". */
const char *path_name(const char *path);

/* From the root, by way of the working folder, with no "." or ".." in it and no last slash. */
const char *path_absolute(arena *a, const char *path);
