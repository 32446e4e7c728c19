/* What each kernel of a source can reach, through helper functions and macros. It reads every
 * branch of an #if and expands nothing, so it may find too much but never too little: what it
 * cannot attribute to one function counts for all. Any text scans, in time that is in proportion
 * to its length. Calls no OpenCL. */
#pragma once

#include "source/reach.h"

typedef struct source_scan source_scan;

/* `options` are the compiler's, for their -D. The scan points into `source`. */
source_scan *scan_source(const char *source, const char *options, arena *a);

reach_words scan_kernel(const source_scan *scan, const char *name);

/* Whether the kernel may see how its work-items are grouped. */
bool scan_observes_group(const source_scan *scan, const char *name);

/* As `program_variable_find` gives it. */
const char *scan_program_variable(const source_scan *scan);

/* For those who rewrite the source ----------------------------------------------------------- */

/* A function's definition or prototype. */
typedef struct {
    const char *name;
    const char *start, *name_start, *end;
} scanned_function;

/* In written order. Those that a macro makes are not among them. */
const scanned_function *scan_functions(const source_scan *scan, uint32_t *count);

/* What a call of this name reaches by itself; NULL unless it is one of those functions. */
const reach_words *scan_function(const source_scan *scan, const char *name);

/* Marks all that the kernel may call, for `scan_is_called`. Marks add up until they are cleared. */
void scan_mark_calls(source_scan *scan, const char *kernel);
void scan_clear_marks(source_scan *scan);
bool scan_is_called(const source_scan *scan, const char *function);
