/* Kernel files, arranged for one folder with a job file at its top. They keep their names and their
 * places among each other. Only an #include that would then miss its file, as one with an absolute
 * path does, is written anew. */
#pragma once

#include "source/source.h"

typedef struct {
    const char *name; /* a relative path, with no "." or ".." in it */
    const char *text;
} copied_file;

/* `copied_files all = {.names = {.arena = a}}`; everything is copied into that arena. */
typedef struct {
    copied_file *items;
    uint32_t count;
    name_table names;
} copied_files;

/* What a job must say to find its kernels there. */
typedef struct {
    const char *code;     /* NULL for a job of files */
    const char **sources; /* by the job's */
    const char **folders; /* for `include` */
    uint32_t folder_count;
} copied_source;

/* Adds a job's files. The first job's lie at the top, beside what `all` began with; a later job
 * shares them or gets a folder. */
copied_source program_source_copy(const job *j, const program_source *source, bool is_first,
                                  copied_files *all);

void copied_files_add(copied_files *all, const char *name, const char *contents);
