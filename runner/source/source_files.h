/* Every file that a job's source may include, whichever way its #ifs fall, and their expansion into
 * one text. Only the program_source_* calls use it. */
#pragma once

#include "base/files/file_stamp.h"
#include "job/job.h"
#include "source/scan.h"
#include "source/source_file.h"

/* An #include that cannot be expanded. Under an #if it may never matter, so the text holds
 * `#error SOURCE_FAULT_MARK N` in its place, for the Nth of these. */
typedef struct {
    const source_file *file;
    const char *at;
    const char *problem;
} source_fault;

#define SOURCE_FAULT_MARK "clrunner_include_fault"

/* What the compiler calls the lines that hold the job's `defines`. */
#define SOURCE_DEFINES_MARK "<defines>"

typedef struct program_source_files {
    source_place job_place;
    name_table params, defines; /* the job's, to explain an error by */
    source_file **files;        /* each once, the job's own first */
    uint32_t count;
    source_file **roots;  /* by the job's sources */
    const char *options;  /* the job's, less its -I folders */
    const char **folders; /* the job's `include`, then those */
    uint32_t folder_count;
    source_fault *faults;
    uint32_t fault_count;
    arena *arena; /* which holds all this */
    name_table answers;
    source_scan *scan; /* NULL until it is asked for */
} program_source_files;

MUST_USE bool source_files_load(const job *j, stamp_set *sought, arena *a,
                                program_source_files *out, error *err);

/* Adds the faults to `files`. */
MUST_USE bool source_files_expand(const job *j, program_source_files *files, arena *a,
                                  const char **out, error *err);
