#include "source/lexer.h"

#include <string.h>

enum { END_OF_TEXT = -1 };

/* Characters: trigraphs and splices ---------------------------------------------------------- */

/* The character at `*at`, which is moved past it. Every kind of line ending reads as '\n'. */
static int take_unspliced(const char **at, const char *end) {
    static const char marks[] = "=/'()!<>-";
    static const char meanings[] = "#\\^[]|{}~";
    const char *p = *at;
    if (p == end) {
        return END_OF_TEXT;
    }
    if (p[0] == '?' && end - p >= 3 && p[1] == '?') {
        const char *mark = memchr(marks, p[2], sizeof marks - 1);
        if (mark != NULL) {
            *at = p + 3;
            return meanings[mark - marks];
        }
    }
    if (p[0] == '\r') {
        *at = p + (end - p >= 2 && p[1] == '\n' ? 2 : 1);
        return '\n';
    }
    *at = p + 1;
    return (unsigned char)p[0];
}

static bool is_blank(int c) {
    return c == ' ' || c == '\t' || c == '\v' || c == '\f';
}

/* Compilers allow blanks between a splice's backslash and its newline. */
static void skip_splices(lexer *l) {
    for (const char *p = l->at; take_unspliced(&p, l->end) == '\\';) {
        int c = 0;
        do {
            c = take_unspliced(&p, l->end);
        } while (is_blank(c));
        if (c != '\n') {
            return;
        }
        l->at = p;
        l->line++;
    }
}

static int take(lexer *l) {
    skip_splices(l);
    int c = take_unspliced(&l->at, l->end);
    l->line += c == '\n';
    return c;
}

static int peek(const lexer *l) {
    lexer ahead = *l;
    return take(&ahead);
}

/* Moves past `word` if it comes next. */
static bool take_word(lexer *l, const char *word) {
    lexer ahead = *l;
    for (; *word != '\0'; word++) {
        if (take(&ahead) != *word) {
            return false;
        }
    }
    *l = ahead;
    return true;
}

/* White space -------------------------------------------------------------------------------- */

static bool ends_line(int c) {
    return c == '\n' || c == END_OF_TEXT;
}

static bool skip_comment(lexer *l) {
    const char *start = l->at;
    if (take_word(l, "//")) {
        while (!ends_line(peek(l))) {
            take(l);
        }
        return true;
    }
    if (!take_word(l, "/*")) {
        return false;
    }
    for (int previous = 0, c = take(l); previous != '*' || c != '/'; previous = c, c = take(l)) {
        if (c == END_OF_TEXT) {
            l->open_comment = start;
            break;
        }
    }
    return true;
}

/* Stops at the newline that ends a directive. Says whether there was any space. */
static bool skip_space(lexer *l) {
    for (bool skipped = false;; skipped = true) {
        skip_splices(l);
        int c = peek(l);
        if (is_blank(c) || (c == '\n' && !l->in_directive)) {
            l->line_is_fresh |= c == '\n';
            take(l);
        } else if (c != '/' || !skip_comment(l)) {
            return skipped;
        }
    }
}

/* Tokens ------------------------------------------------------------------------------------- */

static bool is_digit(int c) {
    return c >= '0' && c <= '9';
}

static bool is_name_part(int c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$'
           || c >= 0x80;
}

static bool at_number(const lexer *l) {
    lexer ahead = *l;
    int c = take(&ahead);
    return is_digit(c) || (c == '.' && is_digit(peek(&ahead)));
}

static void take_number(lexer *l) {
    for (int previous = take(l);; previous = take(l)) {
        int c = peek(l);
        bool is_exponent_sign = (c == '+' || c == '-') && strchr("eEpP", previous) != NULL;
        if (!is_name_part(c) && c != '.' && !is_exponent_sign) {
            return;
        }
    }
}

static void take_quoted(lexer *l) {
    int quote = take(l);
    while (!ends_line(peek(l))) {
        int c = take(l);
        if (c == quote) {
            return;
        }
        if (c == '\\' && !ends_line(peek(l))) {
            take(l);
        }
    }
}

static void take_punctuator(lexer *l) {
    static const char *const longest_first[] = {"%:%:", "...", "<<=", ">>=", "->", "++", "--", "<<",
                                                ">>",   "<=",  ">=",  "==",  "!=", "&&", "||", "*=",
                                                "/=",   "%=",  "+=",  "-=",  "&=", "^=", "|=", "##",
                                                "<:",   ":>",  "<%",  "%>",  "%:"};
    int first = peek(l);
    for (size_t i = 0; i < COUNT_OF(longest_first); i++) {
        if (longest_first[i][0] == first && take_word(l, longest_first[i])) {
            return;
        }
    }
    take(l);
}

static token_kind take_token(lexer *l) {
    int c = peek(l);
    if (ends_line(c)) {
        return l->in_directive ? TOKEN_DIRECTIVE_END : TOKEN_END;
    }
    if (at_number(l)) {
        take_number(l);
        return TOKEN_NUMBER;
    }
    if (is_name_part(c)) {
        while (is_name_part(peek(l))) {
            take(l);
        }
        return TOKEN_NAME;
    }
    if (c == '"' || c == '\'') {
        take_quoted(l);
        return c == '"' ? TOKEN_STRING : TOKEN_CHARACTER;
    }
    take_punctuator(l);
    return TOKEN_PUNCTUATOR;
}

lexer lexer_start(const char *bytes, size_t length) {
    return (lexer){.at = bytes, .end = bytes + length, .line = 1, .line_is_fresh = true};
}

token lexer_next(lexer *l) {
    token t = {.after_space = skip_space(l)};
    t.start = l->at;
    t.line = l->line;
    t.kind = take_token(l);
    t.length = (size_t)(l->at - t.start);
    if (t.kind == TOKEN_PUNCTUATOR && l->line_is_fresh && token_is(t, "#")) {
        t.kind = TOKEN_DIRECTIVE;
        l->in_directive = true;
    }
    t.in_directive = l->in_directive;
    l->in_directive &= t.kind != TOKEN_DIRECTIVE_END;
    l->line_is_fresh = false;
    return t;
}

/* Spelling ----------------------------------------------------------------------------------- */

static lexer spelling_of(token t) {
    static const char *const digraphs[][2] = {{"%:%:", "##"}, {"%:", "#"}, {"<:", "["},
                                              {":>", "]"},    {"<%", "{"}, {"%>", "}"}};
    lexer written = lexer_start(t.length > 0 ? t.start : "", t.length);
    if (t.length < 2 || (t.kind != TOKEN_PUNCTUATOR && t.kind != TOKEN_DIRECTIVE)) {
        return written;
    }
    for (size_t i = 0; i < COUNT_OF(digraphs); i++) {
        if (take_word(&written, digraphs[i][0])) {
            return lexer_start(digraphs[i][1], strlen(digraphs[i][1]));
        }
    }
    return written;
}

bool token_is(token t, const char *spelling) {
    lexer l = spelling_of(t);
    for (; *spelling != '\0'; spelling++) {
        if (take(&l) != (unsigned char)*spelling) {
            return false;
        }
    }
    return take(&l) == END_OF_TEXT;
}

size_t token_spell(token t, char *out, size_t room) {
    lexer l = spelling_of(t);
    size_t length = 0;
    for (int c = take(&l); c != END_OF_TEXT; c = take(&l), length++) {
        if (length + 1 < room) {
            out[length] = (char)c;
        }
    }
    out[min_u64(length, room - 1)] = '\0';
    return length;
}

bool token_is_among(token t, const char *spellings) {
    char word[32] = " ";
    size_t length = token_spell(t, word + 1, sizeof word - 2);
    if (length >= sizeof word - 2) {
        return false;
    }
    word[length + 1] = ' ';
    return strstr(spellings, word) != NULL;
}

char *token_spelling(token t, arena *a) {
    char *spelling = arena_alloc(a, t.length + 1, 1);
    token_spell(t, spelling, t.length + 1);
    return spelling;
}
