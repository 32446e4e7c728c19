#include "fusion/folding.h"

#include "base/hash.h"
#include "fusion/rewrite.h"
#include "source/lexer.h"

#include <fnmatch.h>
#include <string.h>

#define MOST_NAMES 512
#define MOST_DEPTH 64
#define WORD_BYTES 64

/* What a piece of code holds. */
enum {
    WHOLE = 1 << 0,    /* an integer that is no literal */
    REAL = 1 << 1,     /* any real */
    DATA = 1 << 2,     /* a real variable or buffer */
    COMPARES = 1 << 3, /* a comparison */
    CHOOSES = 1 << 4,  /* any other operator that is not arithmetic */
    UNKNOWN = 1 << 5,
    /* Of a single word. */
    TYPE = 1 << 6,
    FUNCTION = 1 << 7,
    FIXED = 1 << 8, /* a keyword, a built-in or a macro, so no variable */
};

typedef struct {
    digest spelling;
    uint32_t holds;
    bool is_parameter, is_used;
    bool is_unusable; /* a buffer that was given a literal, or a function with a real in its head */
} name;

typedef struct {
    lexer lexer;
    token next;
    name names[MOST_NAMES + 1]; /* those of the file, then those of the function being read */
    uint32_t name_count, depth;
    bool has_failed;
} checker;

/* Words -------------------------------------------------------------------------------------- */

static bool is_spelt(token t, const char *pattern) {
    char spelling[WORD_BYTES];
    return token_spell(t, spelling, sizeof spelling) < sizeof spelling
           && fnmatch(pattern, spelling, FNM_EXTMATCH) == 0;
}

/* The first pattern that fits counts. */
static uint32_t built_in_meaning(token t) {
    static const struct {
        token_kind kind;
        uint32_t holds;
        const char *pattern;
    } words[] = {
        {TOKEN_NUMBER, 0, "@(+([0-9])|0[xX]+([0-9a-fA-F]))*([uUlL])"},
        {TOKEN_NUMBER, REAL, "*"},
        {TOKEN_PUNCTUATOR, 0, "@([-+*/]?(=)|++|--)"},
        {TOKEN_PUNCTUATOR, COMPARES, "@([<>!]?(=)|==)"},
        {TOKEN_PUNCTUATOR, CHOOSES, "*"},
        {TOKEN_NAME, FIXED | TYPE | REAL, "@(float|double)?(2|3|4|8|16)"},
        {TOKEN_NAME, FIXED | TYPE | WHOLE,
         "@(?(u)@(char|short|int|long)?(2|3|4|8|16)|size_t|bool|?(un)signed)"},
        {TOKEN_NAME, FIXED,
         "@(?(__)@(global|constant|kernel|restrict)|const|static|inline|void|true|false|break|"
         "continue)"},
        {TOKEN_NAME, FIXED | FUNCTION, "@(min|max|clamp)"},
        {TOKEN_NAME, FIXED | FUNCTION | WHOLE,
         "@(get_global_@(id|size|offset)|get_work_dim|abs|rotate|popcount|mul_hi)"},
        {TOKEN_NAME, FIXED | FUNCTION | REAL,
         "@(?(r)sqrt|fabs|fmin|fmax|fma|exp|log|sin|cos|tanh)"},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (t.kind == words[i].kind && is_spelt(t, words[i].pattern)) {
            return words[i].holds;
        }
    }
    return UNKNOWN;
}

/* A name that is not found is added if `adds`. Past the most, all share one place. */
static name *find_name(checker *c, token t, bool adds) {
    char spelling[WORD_BYTES];
    c->has_failed |= token_spell(t, spelling, sizeof spelling) >= sizeof spelling;
    digest wanted = digest_of(spelling, strlen(spelling));
    for (name *n = c->names; n < c->names + c->name_count; n++) {
        if (digest_equal(n->spelling, wanted)) {
            return n;
        }
    }
    if (!adds) {
        return NULL;
    }
    name *added = &c->names[c->name_count];
    *added = (name){.spelling = wanted};
    c->has_failed |= c->name_count == MOST_NAMES;
    c->name_count += c->name_count < MOST_NAMES;
    return added;
}

static uint32_t meaning(checker *c, token t) {
    const name *n = t.kind == TOKEN_NAME ? find_name(c, t, false) : NULL;
    return n ? n->holds : built_in_meaning(t);
}

static token take(checker *c) {
    token t = c->next;
    c->next = c->has_failed ? (token){0} : lexer_next(&c->lexer);
    return t;
}

static bool take_if(checker *c, const char *pattern) {
    bool fits = is_spelt(c->next, pattern);
    if (fits) {
        take(c);
    }
    return fits;
}

static void begin(checker *c, const char *start, const char *end) {
    c->lexer = lexer_start(start, (size_t)(end - start));
    take(c);
}

/* Expressions -------------------------------------------------------------------------------- */

typedef enum { IN_BODY, IN_CONDITION, IN_HEAD } place;

static uint32_t read_phrases(checker *c, const char *closer, place where);
static uint32_t read_term(checker *c);

static uint32_t read_parenthesis(checker *c, bool of_call) {
    uint32_t holds = 0;
    c->has_failed |= ++c->depth > MOST_DEPTH;
    while (c->next.kind != TOKEN_END && !take_if(c, ")")) {
        holds |= of_call && take_if(c, ",") ? 0 : read_term(c);
    }
    c->depth--;
    return holds;
}

/* One token, with the brackets that it opens. */
static uint32_t read_term(checker *c) {
    token t = take(c);
    if (token_is(t, "(")) {
        return read_parenthesis(c, false);
    }
    if (token_is(t, "[")) {
        read_phrases(c, "]", IN_BODY);
        return 0;
    }
    if (token_is(t, ".")) { /* no struct is known, so lanes follow */
        return take_if(c, "@(+([xyzw])|s+([0-9a-f]))") ? 0 : UNKNOWN;
    }
    name *n = t.kind == TOKEN_NAME ? find_name(c, t, false) : NULL;
    if (n) {
        n->is_used = true;
    }
    uint32_t holds = meaning(c, t);
    return holds | ((holds & FUNCTION) && take_if(c, "(") ? read_parenthesis(c, true) : 0);
}

/* Reads what a phrase declares, or the element of a parameter that it assigns to. `type` is that of
 * the declaration which the phrase goes on with, if any. */
static uint32_t read_subject(checker *c, place where, uint32_t *type, name **target) {
    for (uint32_t word; word = meaning(c, c->next),
                        word == FIXED || (word & TYPE) || (*type && token_is(c->next, "*"));
         take(c)) {
        *type |= word & (WHOLE | REAL);
    }
    name *n = c->next.kind == TOKEN_NAME ? find_name(c, c->next, *type != 0) : NULL;
    if (n && *type) {
        take(c);
        c->has_failed |= (n->holds & (FIXED | FUNCTION)) != 0;
        n->holds |= *type & REAL ? *type | DATA : *type;
        n->is_parameter = where == IN_HEAD;
        return n->holds;
    }
    if (n && n->is_parameter) {
        take(c);
        bool is_element = take_if(c, "\\[");
        if (is_element) {
            read_phrases(c, "]", IN_BODY);
        }
        *target = is_element && token_is(c->next, "=") ? n : NULL;
        n->is_used |= *target == NULL;
        return n->holds;
    }
    return *type;
}

/* A phrase is a statement, one of its declarators, or one test of a condition. */
static uint32_t read_phrase(checker *c, place where, uint32_t *type) {
    const char *ends = where == IN_CONDITION ? "@([]),;{}]|[&][&]|[|][|])" : "[]),;{}]";
    name *target = NULL;
    uint32_t holds = read_subject(c, where, type, &target), value = 0;
    bool assigns = false;
    while (c->next.kind != TOKEN_END && !is_spelt(c->next, ends)) {
        if (!assigns && take_if(c, "=")) {
            assigns = true;
        } else {
            *(assigns ? &value : &holds) |= read_term(c);
        }
    }
    holds |= value;
    uint32_t barred = UNKNOWN | (holds & REAL ? WHOLE | CHOOSES : 0)
                      | (holds & REAL && (assigns || where != IN_CONDITION) ? COMPARES : 0);
    bool gives_literal = assigns && (holds & REAL) && !(value & DATA);
    if (gives_literal && target) {
        target->is_unusable = true;
    }
    c->has_failed |= (holds & barred) || (gives_literal && !target);
    return holds;
}

static void skip_directive(checker *c) {
    while (c->next.in_directive) {
        take(c);
    }
}

static uint32_t read_phrases(checker *c, const char *closer, place where) {
    uint32_t holds = 0, type = 0;
    c->has_failed |= ++c->depth > MOST_DEPTH;
    while (c->next.kind != TOKEN_END && !token_is(c->next, closer)) {
        bool is_keyword = c->next.kind == TOKEN_NAME && !find_name(c, c->next, false);
        if (c->next.kind == TOKEN_DIRECTIVE) {
            c->has_failed |= type != 0;
            skip_directive(c);
        } else if (is_keyword && take_if(c, "@(if|for|while)")) {
            c->has_failed |= !take_if(c, "(");
            read_phrases(c, ")", IN_CONDITION);
        } else if (!is_keyword || !take_if(c, "@(else|do|return)")) {
            holds |= read_phrase(c, where, &type);
            type = where != IN_HEAD && token_is(c->next, ",") ? type : 0;
            if (!token_is(c->next, closer)) {
                take(c);
            }
        }
    }
    take(c);
    c->depth--;
    return holds;
}

/* The file ----------------------------------------------------------------------------------- */

static void read_macro(checker *c) {
    name *macro = find_name(c, take(c), true);
    macro->holds |= FIXED;
    while (c->next.in_directive && c->next.kind != TOKEN_DIRECTIVE_END) {
        token t = take(c);
        macro->holds |= t.kind == TOKEN_NAME  ? UNKNOWN
                        : is_spelt(t, "[()]") ? 0
                                              : built_in_meaning(t);
    }
}

/* Macros, functions, and every other name outside the functions, which is unknown. */
static void read_file_names(checker *c, const program_source *source, const scanned_function *f,
                            uint32_t count) {
    for (const char *at = source->options; (at = strstr(at, "-D")) != NULL;) {
        at += 2 + strspn(at + 2, " \t\"'");
        begin(c, at, at + strcspn(at, " ="));
        find_name(c, take(c), true)->holds |= UNKNOWN;
    }
    const scanned_function *end = f + count;
    begin(c, source->text, source->text + strlen(source->text));
    while (c->next.kind != TOKEN_END) {
        token t = take(c);
        while (f < end && f->end <= t.start) {
            f++;
        }
        if (t.kind == TOKEN_DIRECTIVE && take_if(c, "define")) {
            read_macro(c);
        } else if (f < end && t.start == f->name_start) {
            find_name(c, t, true)->holds |= WHOLE | FUNCTION;
        } else if (t.kind == TOKEN_NAME && !t.in_directive && (f == end || t.start < f->start)
                   && built_in_meaning(t) == UNKNOWN) {
            find_name(c, t, true)->holds |= UNKNOWN;
        }
    }
}

static void forget_names_from(checker *c, uint32_t first) {
    for (; c->name_count > first; c->name_count--) {
        const name *n = &c->names[c->name_count - 1];
        c->has_failed |= n->is_unusable && n->is_used;
    }
}

static name *name_of(checker *c, const char *spelling) {
    begin(c, spelling, spelling + strlen(spelling));
    return find_name(c, take(c), true);
}

static void read_function(checker *c, const scanned_function *f) {
    name *own = name_of(c, f->name);
    uint32_t head = 0, file_names = c->name_count;
    for (begin(c, f->start, f->end); c->next.kind != TOKEN_END && c->next.start < f->name_start;) {
        head |= meaning(c, take(c));
    }
    take(c);
    take(c); /* its name, and the parenthesis */
    head |= read_phrases(c, ")", IN_HEAD);
    own->is_unusable |= (head & REAL) != 0;
    c->has_failed |= (head & UNKNOWN) != 0;
    read_phrases(c, "", IN_BODY);
    forget_names_from(c, file_names);
}

bool folding_is_harmless(const source_scan *scan, const program_source *source,
                         const char *kernel) {
    uint32_t count = 0;
    const scanned_function *functions = scan_functions(scan, &count);
    if (count > MOST_NAMES || !scan_function(scan, kernel)) {
        return false;
    }
    checker c = {0};
    bool is_read[MOST_NAMES] = {0};
    read_file_names(&c, source, functions, count);
    for (bool found = true; found && !c.has_failed;) {
        found = false;
        for (uint32_t i = 0; i < count; i++) {
            if (!is_read[i]
                && (strcmp(functions[i].name, kernel) == 0
                    || name_of(&c, functions[i].name)->is_used)) {
                is_read[i] = found = true;
                read_function(&c, &functions[i]);
            }
        }
    }
    forget_names_from(&c, 0);
    return !c.has_failed;
}

folding_risk folding_risk_of(const program_source *source, const char *kernel) {
    arena a = {0};
    source_scan *scan = scan_source(source->text, source->options, &a);
    text reached = {.arena = &a};
    scan_mark_calls(scan, kernel);
    rewrite_source(scan, source->text, &reached);
    text_add(&reached, source->options);
    folding_risk risk = {0};
    lexer l = lexer_start(text_string(&reached), reached.length);
    for (token before = {0}, t; (t = lexer_next(&l)).kind != TOKEN_END; before = t) {
        risk.has_reals |= (built_in_meaning(t) & REAL)
                          || is_spelt(t, "@(*@(float|double|half)*|@(M|FLT|DBL|native)_*)");
        risk.takes_low_bits |=
            (is_spelt(before, "&?(=)") && is_spelt(t, "?(0x)@([1-7]|15|[fF])?([uU])"))
            || (is_spelt(before, "%?(=)") && is_spelt(t, "@(2|4|8|16)?([uU])"));
    }
    arena_free(&a);
    return risk;
}
