#include "fusion/subscripts.h"

#include "base/text.h"
#include "fusion/syntax/syntax.h"

#include <stdlib.h>

#define MOST_UNROLLED_TURNS 32
#define MOST_UNROLLED_NESTED_TURNS 128

/* Where a test fails, the value gains a zero that hides its high bits. If LLVM knew them, it would
 * turn `y * n + x` into `y * n | x`, which it cannot follow from one item to the next. */
static const char macros[] =
    "#define clr_unrolled _Pragma(\"clang loop unroll(full)\")\n"
    "#define clr_hidden(v) (__typeof__(v))((v) + (__typeof__(v))clr_unknown_zero)\n"
    "#define clr_wrapped(a, b) ({ __auto_type clr_a = (a); __auto_type clr_b = (b); "
    "__typeof__(clr_a % clr_b) clr_v = clr_a, clr_n = clr_b; "
    "clr_v >= 0 && clr_v < clr_n ? clr_v "
    ": clr_n > 0 && clr_v >= clr_n && clr_v - clr_n < clr_n ? clr_v - clr_n "
    ": clr_hidden(clr_v % clr_n); })\n"
    "#define clr_eased_min(a, b) ({ __auto_type clr_a = (a); __auto_type clr_b = (b); "
    "__typeof__(min(clr_a, clr_b)) clr_v = clr_a, clr_n = clr_b; "
    "clr_v = clr_v <= clr_n ? clr_v : clr_hidden(clr_n); })\n"
    "#define clr_eased_clamp(a, b, c) ({ __auto_type clr_a = (a); __auto_type clr_b = (b); "
    "__auto_type clr_c = (c); "
    "__typeof__(clamp(clr_a, clr_b, clr_c)) clr_v = clr_a, clr_m = clr_b, clr_n = clr_c; "
    "clr_v = clr_v >= clr_m && clr_v <= clr_n ? clr_v : clr_hidden(clamp(clr_v, clr_m, clr_n)); "
    "})\n";

static bool read_program(const program_source *source, arena *a, syntax_program *out) {
    expansion expanded;
    if (!expand_source(source, 0, a, &expanded) || expanded.open_count > 0) {
        return false;
    }
    *out = syntax_read(expanded.words, a);
    return true;
}

static bool is_whole_scalar(const syntax_node *n) {
    return n->type->kind == TYPE_WHOLE && !syntax_is_vector(n);
}

/* Easing ------------------------------------------------------------------------------------- */

/* Words are only changed in place, so each node's own stay where the tree says. */
typedef struct {
    const word *words;
    const char **spellings; /* by word */
    bool has_changed;
    arena *arena;
} easer;

static void respell(easer *e, uint32_t at, const char *before, const char *itself,
                    const char *after) {
    e->spellings[at] =
        arena_printf(e->arena, "%s%s%s", before, itself ? itself : e->spellings[at], after);
    e->has_changed = true;
}

static bool has_variable(const syntax_node *n) {
    bool found = n->kind == NODE_VARIABLE && !n->variable->is_of_file;
    for (const syntax_node *part = n->parts; part && !found; part = part->next) {
        found = has_variable(part);
    }
    return found;
}

/* `i % n` over a flat range is no wrapping, and is best left alone. */
static bool is_wrapping(const syntax_node *n) {
    return n->kind == NODE_BINARY && word_is(n->word, "%") && is_whole_scalar(n)
           && n->parts->kind == NODE_PARENTHESES && n->parts->parts->kind == NODE_BINARY
           && word_is_among(n->parts->parts->word, " + - ") && has_variable(n->parts);
}

static bool is_clamping(const syntax_node *n) {
    return n->kind == NODE_EXACT_CALL && word_is_among(n->word, " min clamp ")
           && is_whole_scalar(n);
}

/* The bound of `for (...; k < 9; ...)`; 0 for any other loop, and for one with a pragma. */
static uint64_t written_bound(const easer *e, const syntax_node *loop) {
    const word *w = &e->words[loop->from];
    if (!word_is(*w, "for") || w[-1].kind == TOKEN_DIRECTIVE) {
        return 0;
    }
    while (!word_is(*w, ";")) {
        w++;
    }
    bool is_counted = w[1].kind == TOKEN_NAME && word_is_among(w[2], " < <= ")
                      && w[3].kind == TOKEN_NUMBER && word_is(w[4], ";");
    return is_counted ? strtoull(w[3].text, NULL, 0) + word_is(w[2], "<=") : 0;
}

/* `copies` is how often the loops around it will write the node out. */
static void ease(easer *e, const syntax_node *n, uint64_t copies) {
    uint64_t turns = n->kind == NODE_LOOP ? written_bound(e, n) : 0;
    if (turns > 0 && turns <= MOST_UNROLLED_TURNS && turns * copies <= MOST_UNROLLED_NESTED_TURNS) {
        respell(e, n->from, "clr_unrolled ", NULL, "");
        copies *= turns;
    }
    if (is_wrapping(n)) {
        respell(e, n->from, "clr_wrapped(", NULL, "");
        respell(e, n->parts->to, "", ", (", "");
        respell(e, n->to - 1, "", NULL, "))");
    } else if (is_clamping(n)) {
        respell(e, n->from, "clr_eased_", NULL, "");
    }
    for (const syntax_node *part = n->parts; part; part = part->next) {
        ease(e, part, copies);
    }
}

const char *subscripts_ease(const program_source *source, arena *a) {
    syntax_program program;
    if (!read_program(source, a, &program)) {
        return NULL;
    }
    easer e = {program.words.items, ARENA_ARRAY(a, const char *, program.words.count), .arena = a};
    for (uint32_t i = 0; i < program.words.count; i++) {
        e.spellings[i] = e.words[i].text;
    }
    for (uint32_t i = 0; i < program.function_count; i++) {
        if (program.functions[i]->body) {
            ease(&e, program.functions[i]->body, 1);
        }
    }
    text out = {.arena = a};
    text_add(&out, macros);
    for (uint32_t i = 0; i < program.words.count; i++) {
        text_printf(&out, "%s ", e.spellings[i]);
    }
    return e.has_changed ? text_string(&out) : NULL;
}

/* Rows of a flat range ----------------------------------------------------------------------- */

static const char *first_divisor(const syntax_node *n) {
    const char *found = NULL;
    for (const syntax_node *part = n->parts; part && !found; part = part->next) {
        found = first_divisor(part);
    }
    if (found || n->kind != NODE_BINARY || !word_is_among(n->word, " / % ")
        || !is_whole_scalar(n)) {
        return found;
    }
    const syntax_node *by = n->last_part;
    while (by->kind == NODE_PARENTHESES) {
        by = by->parts;
    }
    return by->kind == NODE_NUMBER || by->kind == NODE_VARIABLE ? by->word.text : NULL;
}

const char *subscripts_first_divisor(const program_source *source, const char *kernel, arena *a) {
    syntax_program program;
    const syntax_function *f =
        read_program(source, a, &program) ? syntax_find(&program, kernel) : NULL;
    return f && f->body ? first_divisor(f->body) : NULL;
}
