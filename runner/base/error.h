/* The one way to report a failure: return false and fill an `error`.
 * An error owns its text and holds no pointer, so it can cross a pipe. */
#pragma once

#include "base/common.h"

typedef enum {
    EXIT_DONE = 0,
    EXIT_TRY_AGAIN = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_REFUSED = 3,
    EXIT_JOB_FAILED = 4,
    EXIT_STOPPED = 75,
} exit_status;

typedef enum {
    ERROR_SYSTEM,  /* the machine: no device, a full disk, a lock */
    ERROR_DEVICE,  /* a command failed, so the context is unusable; a fresh one may do better */
    ERROR_INPUT,   /* usage, job file, kernel, data, or stored results */
    ERROR_REFUSED, /* over the budget or the device's limits */
    ERROR_JOB,     /* the job failed by itself, and would again */
    ERROR_STOPPED, /* a stop was asked for, which is no one's fault */
} error_kind;

/* A place in a user's file. Lines and columns count from 1; 0 means unknown. */
typedef struct {
    const char *file;
    const char *line_text; /* the line's first byte, or NULL; it ends at a newline or NUL */
    uint32_t line;
    uint32_t column; /* in characters */
} source_place;

typedef struct {
    error_kind kind;
    char place[512]; /* "jobs.yaml:7:9", or empty */
    char message[6144];
    char excerpt[512]; /* the quoted line and its caret, or empty */
} error;

/* Room for everything that `error_format` writes. */
#define ERROR_TEXT_BYTES (sizeof(error) + 16)

/* These return false, so that `return fail(...)` reads as one step. They are macros so that the
 * compiler and the analyser see the false. */
#define fail(...) failed((error_set(__VA_ARGS__), 0))
#define fail_at(...) failed((error_set_at(__VA_ARGS__), 0))
#define fail_errno(...) failed((error_set_errno(__VA_ARGS__), 0))
#define fail_within(...) failed((error_add_context(__VA_ARGS__), 0))
#define fail_near(...) failed((error_add_place(__VA_ARGS__), 0))

static inline bool failed(int ignored) {
    (void)ignored;
    return false;
}

PRINTF_LIKE(3, 4) void error_set(error *err, error_kind kind, const char *format, ...);

/* Bad input at a place. */
PRINTF_LIKE(3, 4) void error_set_at(error *err, source_place place, const char *format, ...);

/* Appends ": " and the meaning of `errno`. */
PRINTF_LIKE(3, 4) void error_set_errno(error *err, error_kind kind, const char *format, ...);

/* Puts "<context>: " before the message, behind the place. */
PRINTF_LIKE(2, 3) void error_add_context(error *err, const char *format, ...);

/* Gives the error a place, unless it has one. */
void error_add_place(error *err, source_place place);

/* Adds to the end of the message. */
PRINTF_LIKE(2, 3) void error_append(error *err, const char *format, ...);

/* "place: message", then the excerpt on lines of its own; no last newline. Returns `out`. */
const char *error_format(const error *err, char out[ERROR_TEXT_BYTES]);

exit_status error_exit_status(const error *err);

/* The status of a run with both outcomes: 75 wins, then the lowest but 0. */
exit_status exit_status_combine(exit_status a, exit_status b);
