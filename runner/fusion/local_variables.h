/* Only a kernel may declare variables in local memory. In one that becomes a function, each is
 * turned into a name for a part of the memory that the function is handed:
 *
 *     local float tile[18][18];       typedef local float tile[18][18];
 *                                     tile *clr_local_0 = the next free bytes of clr_room;
 *                                     #define tile (*clr_local_0)
 *
 * So its type and size are still the compiler's, and the user's macros still find it. A function
 * that needs more than clr_variable_bytes does not compile; nor does one with a declaration that
 * is not recognised. */
#pragma once

#include "base/text.h"
#include "source/lexer.h"

/* Follows one function. Starts as `{.endings = {.arena = a}}`. */
typedef struct {
    uint32_t depth; /* of brackets */
    bool starts_statement;
    lexer declaration; /* the one that is open */
    bool is_declaring;
    uint32_t count;
    text endings;
} local_variables;

/* Takes each token of the function outside directives, with the lexer as it stood before that.
 * Gives what is to be put in front of the token, and adds to `behind` what is to follow it. */
const char *local_variables_follow(local_variables *v, token t, lexer before, text *behind);
