#include "source/program_variable.h"

#include "base/name_table.h"
#include "source/lexer.h"

#include <string.h>

/* A use that goes on for longer counts as a write, so time stays in proportion to the text. */
enum { MOST_TOKENS_AHEAD = 256 };

typedef struct {
    arena *arena;
    name_table ranks;   /* each variable's number of axes */
    name_table statics; /* macros that hold `static` */
    bool has_macro_calls;
} variables;

/* Declarations ------------------------------------------------------------------------------- */

typedef struct {
    bool is_open; /* what is declared here outlives a launch */
    int64_t depth;
    bool is_type, is_constant, in_initialiser;
    bool is_pointer; /* which may change, whatever it points to */
} declaration;

/* Of the code, or of one macro. */
typedef struct {
    int64_t depth;
    bool in_function;
    token previous;
    declaration current;
} position;

static int depth_change(token t) {
    return token_is_among(t, " ( [ { ") - token_is_among(t, " ) ] } ");
}

/* Whether `t` is the name of a variable that is declared here. */
static bool declares(const variables *v, position *at, token t, token next) {
    declaration *d = &at->current;
    bool is_static = token_is(t, "static")
                     || (t.kind == TOKEN_NAME && v->statics.count > 0
                         && name_table_find(&v->statics, token_spelling(t, v->arena)) != NO_INDEX);
    bool opens = t.in_directive ? is_static || token_is_among(t, " global __global ")
                                : is_static || at->depth == 0;
    if (opens && !d->is_open) {
        *d = (declaration){true, at->depth,
                           .is_constant =
                               token_is_among(at->previous, " const constant __constant ")};
    }
    if (!d->is_open || at->depth != d->depth) {
        return false;
    }
    d->is_type |= token_is(t, "typedef");
    d->in_initialiser = (d->in_initialiser || token_is(t, "=")) && !token_is(t, ",");
    d->is_pointer =
        (d->is_pointer || token_is(t, "*")) && !token_is_among(t, " , const constant __constant ");
    d->is_constant |= !d->in_initialiser && token_is_among(t, " const constant __constant ");
    d->is_open = !token_is(t, ";");
    bool may_change =
        t.in_directive ? !d->is_constant && !d->is_pointer : !d->is_constant || d->is_pointer;
    return t.kind == TOKEN_NAME && may_change && !d->is_type && !d->in_initialiser
           && token_is_among(next, " = ; , [ __attribute__ ")
           && !token_is_among(at->previous, " struct union enum ");
}

static void move_past(position *at, token t) {
    at->in_function |= at->depth == 0 && token_is(t, "{") && token_is(at->previous, ")")
                       && !at->current.in_initialiser;
    at->depth += depth_change(t);
    at->depth = at->depth < 0 ? 0 : at->depth;
    if (at->in_function || at->depth < at->current.depth) {
        at->current.is_open &= at->current.depth > 0 && at->depth >= at->current.depth;
    }
    at->in_function &= at->depth > 0;
    at->previous = t;
}

/* Uses --------------------------------------------------------------------------------------- */

typedef struct {
    uint32_t subscripts;
    bool has_member;
    token next; /* an end, if the tail is too long */
} name_tail;

/* Reads the `[i].x` behind a name. */
static name_tail take_tail(lexer *l) {
    name_tail tail = {0};
    for (int taken = 0, depth = 0; taken < MOST_TOKENS_AHEAD; taken++) {
        token t = lexer_next(l);
        if (depth == 0 && token_is(t, ".")) {
            tail.has_member = true;
            lexer_next(l);
        } else if (depth == 0 && !token_is(t, "[")) {
            tail.next = t;
            break;
        } else {
            tail.subscripts += depth == 0 && !tail.has_member;
            depth += depth_change(t);
        }
    }
    return tail;
}

/* False only where the use is plainly a read: no assignment, no address, and no macro's argument.
 */
static bool may_write(const variables *v, token previous, lexer l, uint32_t rank) {
    name_tail tail = take_tail(&l);
    bool is_whole_argument =
        token_is_among(previous, " ( , ") && token_is_among(tail.next, " ) , ");
    bool may_be_array =
        tail.subscripts < rank || (tail.has_member && token_is_among(tail.next, " , ) ; + "));
    token next = tail.next;
    for (int taken = 0; token_is(next, ")") && taken < MOST_TOKENS_AHEAD; taken++) {
        next = lexer_next(&l);
    }
    return may_be_array || (is_whole_argument && v->has_macro_calls) || next.length == 0
           || token_is_among(previous, " & ++ -- ")
           || token_is_among(next, " = += -= *= /= %= &= |= ^= <<= >>= ++ -- -> ");
}

/* The source --------------------------------------------------------------------------------- */

/* The first pass lists the variables. The second gives one that may be written. */
static const char *read_source(variables *v, const char *source, bool is_listing) {
    position code = {0}, macro = {0};
    token macro_name = {0};
    lexer l = lexer_start(source, strlen(source));
    for (token t = lexer_next(&l); t.kind != TOKEN_END; t = lexer_next(&l)) {
        lexer ahead = l;
        token next = lexer_next(&ahead);
        position *at = t.in_directive ? &macro : &code;
        if (t.in_directive && token_is(at->previous, "define")) {
            macro_name = t;
            v->has_macro_calls |= token_is(next, "(") && !next.after_space;
        } else if (t.in_directive && token_is(t, "static")) {
            name_table_add(&v->statics, token_spelling(macro_name, v->arena), 0);
        }
        char name[256];
        token_spell(t, name, sizeof name);
        uint32_t rank = name_table_find(&v->ranks, name);
        if (declares(v, at, t, next)) {
            if (t.in_directive) { /* its real name may be a macro's argument */
                return arena_string(v->arena, name);
            }
            ahead = l;
            name_table_add(&v->ranks, arena_string(v->arena, name), take_tail(&ahead).subscripts);
        } else if (!is_listing && rank != NO_INDEX && may_write(v, at->previous, l, rank)) {
            return arena_string(v->arena, name);
        }
        move_past(at, t);
        macro = t.kind == TOKEN_DIRECTIVE_END ? (position){0} : macro;
    }
    return NULL;
}

const char *program_variable_find(const char *source, const char *options, arena *a) {
    /* Unless a later version is asked for, the language is OpenCL C 1.x, which has none. */
    const char *version = strcasestr(options, "-cl-std=CL");
    if (version == NULL
        || (version[strlen("-cl-std=CL")] == '1' && !strcasestr(version + 1, "-cl-std="))) {
        return NULL;
    }
    arena scratch = {0};
    variables v = {&scratch, .ranks.arena = &scratch, .statics.arena = &scratch};
    const char *name = read_source(&v, source, true);
    name = name != NULL ? name : read_source(&v, source, false);
    name = name != NULL ? arena_string(a, name) : NULL;
    arena_free(&scratch);
    return name;
}
