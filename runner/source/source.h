/* A job's kernel source as one text: its defines, then its files with their includes expanded,
 * under #line marks so that the compiler speaks of the user's own files. Calls no OpenCL. */
#pragma once

#include "base/files/file_stamp.h"
#include "base/log.h"
#include "base/name_table.h"
#include "device/device.h"
#include "job/job.h"
#include "source/scan.h"

typedef struct program_source_files program_source_files;

typedef struct program_source {
    const char *text;    /* "" for a job with no source */
    const char *options; /* all that the compiler is given */
    digest build_key;    /* of the text and the options */
    digest meaning;      /* of the files' tokens: the same after a move or a changed comment */
    program_source_files *files;
    const char *name; /* of one of the job's `programs`; NULL for its own source */
    /* The job's own source holds those, and its two digests cover them. */
    const struct program_source *programs;
    uint32_t program_count;
} program_source;

/* By a kernel stage's `program`. */
static inline const program_source *program_source_of(const program_source *own, uint32_t program) {
    return program > 0 ? &own->programs[program - 1] : own;
}

/* `sought` gets each path at which a file was looked for, also after a failure. It may be NULL. */
MUST_USE bool program_source_seek(const job *j, stamp_set *sought, arena *a, program_source *out,
                                  error *err);
#define program_source_load(j, ...) program_source_seek(j, NULL, __VA_ARGS__)

/* Made once, in the arena of the load, however many jobs share the source. */
source_scan *program_source_scan(const program_source *source);

/* Keep the answers to costly questions about the source, which each point of a sweep asks again. */
bool program_source_recall(const program_source *source, digest question, bool *answer);
void program_source_remember(const program_source *source, digest question, bool answer);

/* The names that stand in the code, outside comments and strings. */
name_table program_source_names(const program_source *source, arena *a);
name_table program_source_all_names(const program_source *own, arena *a); /* its programs' too */

/* The user's own place for what a compiler or a debugger calls file, line and column; its `file`
 * is NULL if that is no line of theirs. A column of 0 is unknown. */
source_place program_source_place(const program_source *source, const char *mark, uint32_t line,
                                  uint32_t column_bytes, arena *a);

/* Builds it. A compile error is bad input at the user's own file and line. */
MUST_USE bool program_source_build(const program_source *source, device *d, const logger *log,
                                   device_program **out, error *err);
