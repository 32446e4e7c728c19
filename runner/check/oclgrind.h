/* Oclgrind, an OpenCL device that is a simulator: finding it, setting it up, and reading its
 * reports. */
#pragma once

#include "base/file.h"
#include "source/source.h"

/* Makes it the only OpenCL platform of this process, which has not yet called OpenCL. ERROR_SYSTEM
 * if it is not installed. */
MUST_USE bool oclgrind_choose(error *err);

/* Part of its device's name. */
#define OCLGRIND_DEVICE "Oclgrind"

/* The source, behind definitions of the built-in functions that Oclgrind gets wrong. It rounds
 * every product, as any device may. */
program_source oclgrind_mend_source(const program_source *source, arena *a);

/* What it holds for each byte of a buffer while it looks for races. */
#define OCLGRIND_RACE_FACTOR 64

typedef struct {
    bool finds_races;
    bool is_quick; /* only the first and the last work-group of a launch run */
} oclgrind_mode;

/* Where its reports go: a file with no name. */
typedef struct {
    file file;
    uint64_t read_bytes;
} oclgrind_log;

/* For this process, before it opens the device. */
MUST_USE bool oclgrind_start(oclgrind_mode mode, oclgrind_log *log, error *err);

typedef enum {
    REPORT_READ,  /* outside any memory */
    REPORT_WRITE, /* likewise */
    REPORT_RACE,
    REPORT_UNSUPPORTED, /* it cannot simulate the kernel */
    REPORT_TOO_MANY,    /* it will report no more */
    REPORT_OTHER,
} report_kind;

typedef struct {
    const char *item; /* its global id, "(2,0,0)"; or NULL */
    const char *mark; /* the file, as the compiler knows it; or NULL */
    uint32_t line, column_bytes;
} report_party;

typedef struct {
    report_kind kind;
    const char *words; /* its own */
    const char *space; /* "global", "local" or "private"; NULL without an address */
    uint64_t address;
    bool both_write;
    report_party parties[2]; /* a race has two */
} oclgrind_report;

/* Adds what it has reported since the last call to a growing array. */
MUST_USE bool oclgrind_read(oclgrind_log *log, arena *a, oclgrind_report **reports, uint32_t *count,
                            error *err);
