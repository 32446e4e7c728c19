/* OpenCL C as the preprocessor's tokens. Comments and white space are dropped; line splices,
 * trigraphs and digraphs are seen through. Any bytes lex: what the compiler would reject is left
 * for it to name. Tokens point into the text, and lexing allocates nothing. */
#pragma once

#include "base/arena.h"

typedef enum {
    TOKEN_END,
    TOKEN_NAME, /* keywords too */
    TOKEN_NUMBER,
    TOKEN_STRING,        /* with its quotes; an unclosed one ends with its line */
    TOKEN_CHARACTER,     /* likewise */
    TOKEN_PUNCTUATOR,    /* the longest that fits, or one stray byte */
    TOKEN_DIRECTIVE,     /* the # that opens a directive */
    TOKEN_DIRECTIVE_END, /* empty; every directive has one, before its newline */
} token_kind;

/* `(token){0}` is an end, with an empty spelling. */
typedef struct {
    token_kind kind;
    uint32_t line;     /* of its first byte, from 1; #line is not obeyed */
    const char *start; /* as written, with any splices inside */
    size_t length;
    bool after_space; /* white space or a comment precedes it: `#define F (x)`, not `F(x)` */
    bool in_directive;
} token;

/* A position in a text. Copy it to look ahead. */
typedef struct {
    const char *at;
    const char *end;
    uint32_t line;
    bool line_is_fresh;
    bool in_directive;
    const char *open_comment; /* the start of a comment that the text ended in, or NULL */
} lexer;

lexer lexer_start(const char *bytes, size_t length);

/* Gives TOKEN_END at the end, however often it is called. */
token lexer_next(lexer *l);

/* Whether the token is spelt so. A digraph is spelt as what it stands for: `%:%:` is "##". */
bool token_is(token t, const char *spelling);

/* Whether it is spelt as one of these, which have a space on each side: " ++ -- ". */
bool token_is_among(token t, const char *spellings);

/* Writes as much of the spelling as fits, with a NUL, and gives its whole length, which is at most
 * `t.length`. `room` is above 0. */
size_t token_spell(token t, char *out, size_t room);
char *token_spelling(token t, arena *a);
