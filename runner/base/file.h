/* The one seam for file calls. Descriptors close on exec, short and interrupted transfers are
 * continued, and a failure names the path and the cause and leaves `errno` set. Failures are
 * ERROR_SYSTEM, except in the two calls that take a user's file. Only calls that are handed an
 * arena allocate, and listings.
 *
 * A call that ends in `_in` looks its name up in a folder. An open folder is the same one wherever
 * it has been moved, a closed one is found by its path, and NULL is the working folder. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"

#include <dirent.h>

/* `(file){0}` is closed. It may be a folder. */
typedef struct file {
    const char *path; /* borrowed, for messages */
    int descriptor;
    bool is_open;
    const struct file *folder; /* in which `path` was looked up */
} file;

/* What a file or a folder takes on disk is a multiple of this. */
#define FILE_BLOCK_BYTES (4 * KIB)

#define FOLDER_AT(text) (&(const file){.path = (text)})

/* For messages. The name "." is the folder itself. */
path_text file_path_in(const file *folder, const char *name);
#define file_path(f) file_path_in((f)->folder, (f)->path)

/* What is there ------------------------------------------------------------------------------ */

typedef enum { FILE_ABSENT, FILE_REGULAR, FILE_FOLDER, FILE_LINK, FILE_SPECIAL } file_kind;

typedef struct {
    file_kind kind;
    uint64_t size_bytes;
} file_facts;

/* Follows no link at the path's end. Absence is no failure. */
MUST_USE bool file_look_in(const file *folder, const char *name, file_facts *facts, error *err);

/* Follows links. */
bool file_exists_in(const file *folder, const char *name);

/* Whether two names lead to one file. Follows links. */
bool file_is_same_in(const file *folder, const char *name, const char *other_path);

/* The names in a folder, in no order. An absent folder is empty, and entries may be removed:
 *   for (file_listing l = {.folder = f, .path = "sub"}; file_listing_next(&l, &ok, err);)
 * It closes itself at its end or once `*ok` is false, so the loop must end in no other way. */
typedef struct {
    const file *folder;
    const char *path;
    DIR *entries;
    const char *name;
} file_listing;
bool file_listing_next(file_listing *l, bool *ok, error *err);

/* Calls `visit` with each of them, until it fails. */
typedef bool file_visitor(void *context, const char *name, error *err);
MUST_USE bool file_list(const char *folder, file_visitor *visit, void *context, error *err);

/* What an ordinary user may still write where `path` is, or would be. UINT64_MAX on a file system
 * that states no size, as ramfs and some FUSE mounts do. */
MUST_USE bool file_free_disk(const char *path, uint64_t *free_bytes, error *err);

/* Open files --------------------------------------------------------------------------------- */

/* `flags` are open(2)'s. */
MUST_USE bool file_open_in(file *f, const file *folder, const char *name, int flags, error *err);

/* A new, empty file, to write and read. Whatever had the name is removed, never written through. */
MUST_USE bool file_create_in(file *f, const file *folder, const char *name, error *err);

/* A user's file, to read. Anything but a regular file is refused without waiting for it, as
 * ERROR_INPUT. `size_bytes` may be NULL. */
MUST_USE bool file_open_input_in(file *f, const file *folder, const char *name,
                                 uint64_t *size_bytes, error *err);

/* Takes a closed file too. */
void file_close(file *f);

MUST_USE bool file_size(const file *f, uint64_t *size_bytes, error *err);

/* All of the bytes: an early end is a failure, with `errno` 0. */
MUST_USE bool file_read_at(const file *f, void *bytes, uint64_t size_bytes, uint64_t offset,
                           error *err);

/* Fewer only at the file's end. */
MUST_USE bool file_read_up_to(const file *f, void *bytes, uint64_t size_bytes, uint64_t offset,
                              uint64_t *read_bytes, error *err);

MUST_USE bool file_write_at(const file *f, const void *bytes, uint64_t size_bytes, uint64_t offset,
                            error *err);
MUST_USE bool file_truncate(const file *f, uint64_t size_bytes, error *err);

/* Makes the contents and the length durable. After a failure the data may be gone, whatever a
 * second try says. */
MUST_USE bool file_sync(const file *f, error *err);

/* Starts writing a range to the disk and, with `wait`, waits for that. It gives no durability,
 * but a failure counts as a failed sync. */
MUST_USE bool file_write_back(const file *f, uint64_t offset, uint64_t size_bytes, bool wait,
                              error *err);

/* Drops a range's clean pages from the page cache. A size of 0 reaches to the end. */
void file_drop_pages(const file *f, uint64_t offset, uint64_t size_bytes);

/* Whole files and folders -------------------------------------------------------------------- */

/* A user's file, or one under /proc or /sys, with a NUL behind it. Fails as `file_open_input` does,
 * and past `limit_bytes`. `size_bytes` may be NULL. */
MUST_USE bool file_read_all_in(const file *folder, const char *name, uint64_t limit_bytes, arena *a,
                               char **bytes, uint64_t *size_bytes, error *err);

/* Readers see the old contents or the new, also when several processes replace one file at once.
 * After a power cut a FILE_QUICK file may be old, empty or torn. The temporary file is hidden
 * beside it: ".NAME.<random>.tmp". */
typedef enum { FILE_QUICK, FILE_DURABLE } file_durability;
MUST_USE bool file_replace_in(const file *folder, const char *name, const void *bytes,
                              uint64_t size_bytes, file_durability durability, error *err);

/* Whether `name` is what an interrupted `file_replace` of `target_name`, or with NULL of any file,
 * leaves behind. */
bool file_is_leftover(const char *name, const char *target_name);

/* These are durable once the folder is synced. To remove what is absent is no failure, and a
 * link is removed itself. */
MUST_USE bool file_rename_in(const file *folder, const char *from, const char *to, error *err);
MUST_USE bool file_remove_in(const file *folder, const char *name, error *err);
void file_remove_if_empty_in(const file *folder, const char *name);
MUST_USE bool file_make_folders_in(const file *folder, const char *name, error *err);

MUST_USE bool file_sync_folder_in(const file *folder, const char *name, error *err);

/* The same, by a path ------------------------------------------------------------------------ */

#define file_look(...) file_look_in(NULL, __VA_ARGS__)
#define file_exists(...) file_exists_in(NULL, __VA_ARGS__)
#define file_read_all(...) file_read_all_in(NULL, __VA_ARGS__)
#define file_replace(...) file_replace_in(NULL, __VA_ARGS__)
#define file_remove(...) file_remove_in(NULL, __VA_ARGS__)
#define file_make_folders(...) file_make_folders_in(NULL, __VA_ARGS__)
#define file_open(f, ...) file_open_in(f, NULL, __VA_ARGS__)
#define file_create(f, ...) file_create_in(f, NULL, __VA_ARGS__)
#define file_open_input(f, ...) file_open_input_in(f, NULL, __VA_ARGS__)
