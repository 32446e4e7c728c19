/* The job files that a path stands for: itself or, in a folder, each NAME.yaml, NAME.yml and
 * NAME/jobs.yaml. NAME is the file's label: the folder under the results that its jobs get. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *path;
    const char *label; /* NULL for a file that was named itself */
    const char *rival; /* an earlier file with the same label, or NULL */
} listed_file;

typedef struct {
    listed_file *files; /* in the order of their paths */
    uint32_t count;
    const char **subfolders;
    uint32_t subfolder_count;
} listing;

bool listing_is_folder(const char *path);
bool listing_is_yaml(const char *name);

listed_file listed_file_copy(const listed_file *listed, arena *a);

MUST_USE bool listing_read(const char *path, arena *a, listing *out, error *err);
