/* Cuts an expression's text into numbers, names and symbols. */
#pragma once

#include "base/written_text.h"
#include "model/element.h"

typedef enum {
    EXPR_TOKEN_END,
    EXPR_TOKEN_NUMBER,
    EXPR_TOKEN_NAME,
    EXPR_TOKEN_SYMBOL
} expr_token_kind;

typedef struct {
    expr_token_kind kind;
    size_t start, end;               /* offsets in the text */
    char text[LIMIT_NAME_BYTES + 1]; /* of a name or symbol; `and` and its like are symbols */
    number value;
} expr_token;

/* Replaces `token` with the one behind it; a zeroed token gives the first. */
MUST_USE bool expr_token_next(const written_text *text, expr_token *token, error *err);

/* Whether it is a name in C and in an expression: letters, digits and `_`, no digit first. */
bool is_identifier(const char *name);

/* `and`, `or`, `not`, `if` and `else`. */
bool is_expr_keyword(const char *name);
