#include "fusion/syntax/expansion.h"

#include "base/text.h"

#include <fnmatch.h>

#define MOST_WORDS (1 << 18)
#define MOST_DEPTH 32
#define MOST_OPEN 32

/* The names that OpenCL, clang and drivers define by themselves. To PoCL, each built-in function is
 * a macro. */
#define DRIVERS_MACROS                                                                             \
    "@([_a-z]*|CL!(RUNNER_ONCE_*)|@(M|FP|FLT|DBL|HALF|HUGE|ATOMIC|POCL|LLVM|IMG|NV|AMD|INTEL|"     \
    "SPIR)_*|"                                                                                     \
    "*_@(MAX|MIN|BIT)|MAX_@(WORK|KERNEL)_*|MAXFLOAT|INFINITY|NAN|NULL|ALIGN[48]|INTTYPE)"

typedef struct {
    bool is_defined, takes_arguments, is_expanding;
    word_list parameters, body;
} macro;

typedef struct {
    bool is_live, is_settled; /* settled: no later branch can be taken */
} condition;

typedef struct {
    arena *arena;
    name_table names;
    macro *macros;
    uint32_t macro_count;
    condition conditions[MOST_DEPTH]; /* the first stands for the file */
    uint32_t condition_depth, macro_depth, way, made_count;
    expansion *out;
    bool has_failed;
} expander;

bool word_is_among(word w, const char *spellings) {
    size_t length = strlen(w.text);
    for (const char *at = spellings; length > 0 && (at = strstr(at + 1, w.text)) != NULL;) {
        if (at[-1] == ' ' && at[length] == ' ') {
            return true;
        }
    }
    return false;
}

static void add(expander *x, word_list *list, word w) {
    x->has_failed |= ++x->made_count > MOST_WORDS;
    if (!x->has_failed) {
        *ARENA_PUSH(x->arena, list->items, list->count) = w;
    }
}

static word_list slice(word_list list, uint32_t from, uint32_t to) {
    return (word_list){list.items + from, to - from};
}

/* Macros ------------------------------------------------------------------------------------- */

static macro *find_macro(const expander *x, word w) {
    uint32_t index = w.kind == TOKEN_NAME ? name_table_find(&x->names, w.text) : NO_INDEX;
    return index != NO_INDEX && x->macros[index].is_defined ? &x->macros[index] : NULL;
}

static void expand(expander *x, word_list from, word_list *to);

/* `at` is the macro's name, and moves to the closing parenthesis. */
static bool substitute(expander *x, const macro *m, word_list from, uint32_t *at, word_list *body) {
    if (*at + 1 == from.count || !word_is(from.items[*at + 1], "(")) {
        return false;
    }
    word_list *arguments = NULL;
    uint32_t count = 0, end = *at + 1;
    for (uint32_t depth = 1, start = end + 1; depth > 0;) {
        if (++end == from.count) {
            return false;
        }
        depth += word_is(from.items[end], "(");
        depth -= word_is(from.items[end], ")");
        if (depth == 0 || (depth == 1 && word_is(from.items[end], ","))) {
            expand(x, slice(from, start, end), ARENA_PUSH(x->arena, arguments, count));
            start = end + 1;
        }
    }
    if (count != (m->parameters.count > 0 ? m->parameters.count : 1)) {
        return false;
    }
    for (uint32_t i = 0; i < m->body.count && !x->has_failed; i++) {
        word_list given = slice(m->body, i, i + 1);
        for (uint32_t k = 0; k < m->parameters.count; k++) {
            given = word_is(m->body.items[i], m->parameters.items[k].text) ? arguments[k] : given;
        }
        for (uint32_t k = 0; k < given.count; k++) {
            add(x, body, given.items[k]);
        }
    }
    *at = end;
    return true;
}

static void expand(expander *x, word_list from, word_list *to) {
    x->has_failed |= ++x->macro_depth > MOST_DEPTH || ++x->made_count > MOST_WORDS;
    for (uint32_t at = 0; at < from.count && !x->has_failed; at++) {
        word w = from.items[at];
        macro *m = find_macro(x, w);
        word_list body = m && !m->takes_arguments ? m->body : (word_list){0};
        if (m && !m->is_expanding && (!m->takes_arguments || substitute(x, m, from, &at, &body))) {
            m->is_expanding = true;
            expand(x, body, to);
            m->is_expanding = false;
        } else {
            bool is_unsettled = m || word_is_among(w, " __LINE__ __COUNTER__ ");
            add(x, to, (word){w.text, is_unsettled ? TOKEN_STRING : w.kind});
        }
    }
    x->macro_depth--;
}

/* `line` starts with the name. */
static void set_macro(expander *x, word_list line, macro m) {
    uint32_t at = 1;
    for (bool is_open = m.takes_arguments; is_open && at < line.count; at++) {
        is_open = !word_is(line.items[at], ")");
        if (!word_is_among(line.items[at], " ( , ) ")) {
            add(x, &m.parameters, line.items[at]);
        }
    }
    m.body = slice(line, at, line.count);
    uint32_t index = name_table_add(&x->names, line.items[0].text, x->macro_count);
    *(index == NO_INDEX ? ARENA_PUSH(x->arena, x->macros, x->macro_count) : &x->macros[index]) = m;
}

/* Conditions --------------------------------------------------------------------------------- */

static bool leave_open(expander *x) {
    x->has_failed |= x->out->open_count == MOST_OPEN;
    return !x->has_failed && (x->way >> x->out->open_count++ & 1);
}

static bool is_defined(expander *x, word name) {
    return find_macro(x, name)
           || (fnmatch(DRIVERS_MACROS, name.text, FNM_EXTMATCH) == 0 && leave_open(x));
}

/* A condition that names CLRUNNER_ANALYSIS guards functions of a built-in header, which do no harm
 * where they are not called. */
static bool holds(expander *x, word directive, word_list test) {
    for (uint32_t i = 0; i < test.count; i++) {
        if (word_is(test.items[i], "CLRUNNER_ANALYSIS")) {
            return true;
        }
    }
    if (test.count == 1 && word_is_among(directive, " ifdef ifndef ")) {
        return is_defined(x, test.items[0]) == word_is(directive, "ifdef");
    }
    word_list value = {0};
    expand(x, test, &value);
    return value.count == 1 && word_is_among(value.items[0], " 0 1 ") ? word_is(value.items[0], "1")
                                                                      : leave_open(x);
}

static void follow_condition(expander *x, word directive, word_list test) {
    bool opens = directive.text[0] == 'i';
    if (opens ? x->condition_depth + 1 == MOST_DEPTH : x->condition_depth == 0) {
        x->has_failed = true;
        return;
    }
    condition *c = &x->conditions[x->condition_depth += opens];
    c->is_settled = opens ? !c[-1].is_live : c->is_settled;
    if (word_is(directive, "endif")) {
        x->condition_depth--;
        return;
    }
    c->is_live = !c->is_settled && (word_is(directive, "else") || holds(x, directive, test));
    c->is_settled |= c->is_live;
}

/* The text ----------------------------------------------------------------------------------- */

static word word_of(expander *x, token t) {
    return (word){token_spelling(t, x->arena), t.kind};
}

static void read_directive(expander *x, lexer *l, token hash) {
    word_list line = {0};
    bool takes_arguments = false;
    token t;
    while ((t = lexer_next(l)).kind != TOKEN_DIRECTIVE_END) {
        takes_arguments |= line.count == 2 && token_is(t, "(") && !t.after_space;
        add(x, &line, word_of(x, t));
    }
    if (line.count == 0) {
        return;
    }
    word directive = line.items[0];
    word_list rest = slice(line, 1, line.count);
    if (word_is_among(directive, " if ifdef ifndef elif else endif ")) {
        follow_condition(x, directive, rest);
    } else if (!x->conditions[x->condition_depth].is_live) {
        x->has_failed |= word_is_among(directive, " elifdef elifndef ");
    } else if (rest.count > 0 && word_is_among(directive, " define undef pragma ")) {
        if (!word_is(directive, "pragma")) {
            set_macro(x, rest,
                      (macro){word_is(directive, "define"), .takes_arguments = takes_arguments});
        }
        x->has_failed |= word_is_among(rest.items[0], " push_macro pop_macro ");
        const char *whole =
            arena_printf(x->arena, "\n%.*s\n", (int)(t.start - hash.start), hash.start);
        add(x, &x->out->words, (word){whole, TOKEN_DIRECTIVE});
    } else {
        x->out->is_impossible |= word_is(directive, "error");
        x->has_failed |= !word_is_among(directive, " line error warning ");
    }
}

static void read_text(expander *x, const char *source) {
    lexer l = lexer_start(source, strlen(source));
    word_list run = {0};
    for (bool goes_on = true; goes_on && !x->has_failed;) {
        token t = lexer_next(&l);
        goes_on = t.kind != TOKEN_END;
        if (t.kind == TOKEN_DIRECTIVE || !goes_on) {
            expand(x, run, &x->out->words);
            run = (word_list){0};
        } else if (x->conditions[x->condition_depth].is_live) {
            add(x, &run, word_of(x, t));
        }
        if (t.kind == TOKEN_DIRECTIVE) {
            read_directive(x, &l, t);
        }
    }
}

/* Drivers read quotes in different ways. */
static void read_options(expander *x, const char *options) {
    static const char spaces[] = " \t\r\n";
    char *rest = NULL;
    for (char *option = strtok_r(arena_string(x->arena, options), spaces, &rest); option;
         option = strtok_r(NULL, spaces, &rest)) {
        if (!strstr(option, "-D")) {
            x->has_failed |= strncmp(option, "-U", 2) == 0 || strstr(option, "-include");
            continue;
        }
        char *given = option[2] ? option + 2 : strtok_r(NULL, spaces, &rest);
        if (strncmp(option, "-D", 2) != 0 || !given || strpbrk(given, "\"'\\")) {
            x->has_failed = true;
            return;
        }
        int length = (int)strcspn(given, "=");
        read_text(x, arena_printf(x->arena, "#define %.*s %s", length, given,
                                  given[length] ? given + length + 1 : "1"));
    }
}

bool expand_source(const program_source *source, uint32_t way, arena *a, expansion *out) {
    *out = (expansion){0};
    expander x = {a, {.arena = a}, .conditions = {{.is_live = true}}, .way = way, .out = out};
    read_options(&x, source->options);
    read_text(&x, source->text);
    add(&x, &out->words, (word){"", TOKEN_END});
    return !x.has_failed;
}
