/* A source as the compiler's parser gets it: conditions taken, and macros expanded. */
#pragma once

#include "source/lexer.h"
#include "source/source.h"

/* A TOKEN_DIRECTIVE is a whole #define, #undef or #pragma, with its newlines. A macro that could
 * not be expanded keeps its name, as a TOKEN_STRING. */
typedef struct {
    const char *text;
    token_kind kind;
} word;

typedef struct {
    word *items;
    uint32_t count;
} word_list;

typedef struct {
    word_list words; /* the last is a TOKEN_END */
    /* Conditions that hang on the driver's macros or on arithmetic. Bit K of `way` decides the Kth.
     */
    uint32_t open_count;
    bool is_impossible; /* this way meets an #error */
} expansion;

/* False if the source is too large, or its options define macros in a way that is not understood.
 */
bool expand_source(const program_source *source, uint32_t way, arena *a, expansion *out);

static inline bool word_is(word w, const char *spelling) {
    return strcmp(w.text, spelling) == 0;
}

/* `spellings` have a space on each side. */
bool word_is_among(word w, const char *spellings);
