/* One file of kernel source, or a job's `code`, with the directives that decide what it includes.
 * Only the program_source_* calls use it. */
#pragma once

#include "base/error.h"
#include "base/hash.h"
#include "source/lexer.h"

typedef struct source_file source_file;

typedef enum {
    DIRECTIVE_INCLUDE,
    DIRECTIVE_IF,   /* also #ifdef and #ifndef */
    DIRECTIVE_ELSE, /* also #elif */
    DIRECTIVE_ENDIF,
    DIRECTIVE_ONCE,
    DIRECTIVE_MACRO, /* #define or #undef */
} directive_kind;

typedef struct {
    directive_kind kind;
    token opening, operand, end; /* the #, what follows the directive's name, and its end */
    uint32_t depth;              /* the #ifs around it, not counting its own */
    /* An #include has one of these. */
    source_file *target;
    const char *problem;
    const char *name; /* by which `target` was found */
} source_directive;

struct source_file {
    const char *path;   /* for `code`, the job file's */
    const char *mark;   /* the path as the compiler is told it */
    const char *folder; /* where its includes are looked for first */
    const char *text;
    size_t length;
    uint32_t first_line, last_line;
    uint32_t indent; /* the characters before each line of `code` */
    uint32_t index;
    source_directive *directives;
    uint32_t directive_count;
    const char *guard;   /* the macro that keeps a second inclusion out, or NULL */
    bool is_built_in;    /* a header of clrunner's own, which lies in no folder */
    bool has_once;       /* #pragma once stands somewhere */
    bool is_always_once; /* and under no #if but the guard's */
    digest token_digest;
};

/* Takes decoded text into a file whose `path`, `first_line` and `indent` are set. Spaces from a web
 * page become plain ones. Fails on what would spill into the including file: an open comment or
 * an #if without its #endif. */
MUST_USE bool source_file_parse(source_file *f, const char *decoded, size_t length, arena *a,
                                error *err);

/* The place of a byte of the text. */
source_place source_file_place(const source_file *f, const char *at, arena *a);

/* The byte at a line and column as a compiler counts them, or the nearest before it. */
const char *source_file_byte_at(const source_file *f, uint32_t line, uint32_t column_bytes);
