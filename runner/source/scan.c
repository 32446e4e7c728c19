#include "source/scan.h"

#include "base/text.h"
#include "source/lexer.h"
#include "source/program_variable.h"

#include <string.h>

/* Names that agree in this many bytes count as one, which can only add to what is reached. */
#define NAME_BYTES 256

struct source_scan {
    reach_graph graph;
    reach_node shared;     /* the code outside the known functions, which any kernel may reach */
    reach_node everything; /* for a kernel that is not found */
    bool tangled;          /* macros or #if hide where functions begin and end */
    scanned_function *functions;
    uint32_t function_count;
    const char *variable;
};

static reach_name *name_of(source_scan *s, token t) {
    char spelling[NAME_BYTES];
    token_spell(t, spelling, sizeof spelling);
    return reach_name_add(&s->graph, spelling);
}

static bool is_any(token t, const char *characters) {
    for (; t.kind == TOKEN_PUNCTUATOR && *characters; characters++) {
        if (token_is(t, (char[]){*characters, 0})) {
            return true;
        }
    }
    return false;
}

/* Keeps the stack of closing brackets that are due. */
static void follow_brackets(source_scan *s, text *due, token t) {
    if (is_any(t, "([{")) {
        text_add(due, token_is(t, "(") ? ")" : token_is(t, "[") ? "]" : "}");
    } else if (is_any(t, ")]}")) {
        if (due->length > 0 && token_is(t, (char[]){due->bytes[due->length - 1], 0})) {
            due->length--;
        } else {
            s->tangled = true;
        }
    }
}

/* Traits that lie in how a name is used ------------------------------------------------------- */

typedef struct {
    token previous;
    bool wants_value; /* the statement has had an `=` or a `return` */
} statement;

/* All but `[N]` alone, with N below 100. `ahead` is behind the bracket. */
static bool may_be_long(lexer ahead) {
    token size = lexer_next(&ahead);
    return size.kind != TOKEN_NUMBER || size.length > 2 || !token_is(lexer_next(&ahead), "]")
           || token_is(lexer_next(&ahead), "[");
}

/* `ahead` is behind `t`, a token of a body or a macro. */
static void follow_statement(source_scan *s, reach_node *node, statement *at, const text *due,
                             token t, lexer ahead) {
    bool is_bracketed = due->length > 0 && due->bytes[due->length - 1] != '}';
    if (t.kind == TOKEN_NAME) {
        const char *atomic = name_of(s, t)->macro.reach.words[TRAIT_ATOMIC];
        if (atomic && (is_bracketed || at->wants_value)) {
            reach_give(node, TRAIT_ORDERED, atomic);
        }
        bool follows_type = at->previous.kind == TOKEN_NAME
                                ? !token_is_among(at->previous, " return else ")
                                : token_is(at->previous, ",");
        if (follows_type && !is_bracketed && token_is(lexer_next(&ahead), "[")
            && may_be_long(ahead)) {
            reach_give(node, TRAIT_ARRAY, "[");
        }
    }
    if (!is_bracketed) {
        at->wants_value = (at->wants_value || token_is_among(t, " return = += -= *= /= |= &= ^= "))
                          && !token_is(t, ";");
    }
    at->previous = t;
}

/* Macros ------------------------------------------------------------------------------------- */

static void read_macro(source_scan *s, lexer *l, text *due) {
    token t = lexer_next(l);
    if (t.kind != TOKEN_NAME) {
        return;
    }
    reach_node *macro = &name_of(s, t)->macro;
    macro->defined = true;
    due->length = 0;
    statement at = {0};
    while (t = lexer_next(l), t.kind != TOKEN_DIRECTIVE_END && t.kind != TOKEN_END) {
        follow_statement(s, macro, &at, due, t, *l);
        follow_brackets(s, due, t);
        if (t.kind == TOKEN_NAME) {
            reach_name *name = name_of(s, t);
            reach_connect(&s->graph, macro, &name->macro);
            reach_connect(&s->graph, macro, &name->function);
        } else if (token_is(t, "##")) {
            reach_give(macro, TRAIT_HIDDEN, "##");
        } else if (is_any(t, "{};")) {
            reach_give(macro, TRAIT_STATEMENTS, ";");
        }
    }
    s->tangled |= due->length > 0;
}

static void read_macros(source_scan *s, const char *source) {
    text due = {.arena = s->graph.arena};
    lexer l = lexer_start(source, strlen(source));
    for (token t = lexer_next(&l); t.kind != TOKEN_END; t = lexer_next(&l)) {
        if (t.kind != TOKEN_DIRECTIVE) {
            continue;
        }
        t = lexer_next(&l);
        if (token_is(t, "define")) {
            read_macro(s, &l, &due);
        } else if (token_is(t, "include") || token_is(t, "include_next") || token_is(t, "import")) {
            reach_give(&s->shared, TRAIT_HIDDEN, "#include");
        }
    }
}

/* "-D A=1 -DB" as #define lines. Quotes are dropped, so that what they hold counts as code. */
static const char *options_as_macros(const char *options, arena *a) {
    text lines = {.arena = a};
    bool in_name = false;
    for (const char *at = options; *at; at++) {
        if (strncmp(at, "-D", 2) == 0 && (at == options || strchr(" \t\n\"'", at[-1]))) {
            text_add(&lines, "\n#define ");
            in_name = true;
            at++;
        } else if (strchr("\"'\\/\n", *at) || (in_name && *at == '=')) {
            text_add(&lines, " ");
            in_name &= *at != '=';
        } else {
            text_add_bytes(&lines, at, 1);
        }
    }
    return text_string(&lines);
}

/* Declarations ------------------------------------------------------------------------------- */

/* What stands at file scope, up to a semicolon or the end of a function's body. */
typedef struct {
    reach_node *node;
    const char *start;
    reach_name *name; /* the first that a parenthesis follows */
    const char *name_start;
    bool unclear;    /* a macro may make it something other than that function */
    bool is_data;    /* a type or a variable */
    bool is_type;    /* `typedef` */
    bool is_global;  /* it has that qualifier outside any bracket */
    bool in_body;    /* of a function */
    size_t macro_at; /* 1 + the depth of the outermost open parenthesis that may be a macro's */
    statement statement;
    bool after_macro; /* a parenthesis that came next would be such a one */
} declaration;

typedef struct {
    source_scan *scan;
    lexer lexer;
    text due;
    size_t *branch_depths; /* of the brackets at each open #if */
    uint32_t branch_count, branch_room;
    declaration current;
} reader;

static void open_branch(reader *r) {
    if (r->branch_count == r->branch_room) {
        ARENA_PUSH(r->scan->graph.arena, r->branch_depths, r->branch_room)[0] = 0;
    }
    r->branch_depths[r->branch_count++] = r->due.length;
}

/* Every branch of an #if must close what it opens, and leave a function's head whole. */
static void read_directive(reader *r) {
    token t = lexer_next(&r->lexer);
    char word[16];
    token_spell(t, word, sizeof word);
    bool opens = strncmp(word, "if", 2) == 0, closes = strcmp(word, "endif") == 0;
    bool divides = closes || strncmp(word, "el", 2) == 0;
    r->scan->tangled |= (opens || divides) && r->current.name && r->due.length == 0;
    if (opens) {
        open_branch(r);
    } else if (divides && r->branch_count > 0) {
        r->scan->tangled |= r->branch_depths[r->branch_count - 1] != r->due.length;
        r->branch_count -= closes;
    }
    while (t.kind != TOKEN_DIRECTIVE_END && t.kind != TOKEN_END) {
        t = lexer_next(&r->lexer);
    }
}

static void read_head_name(declaration *d, reach_name *name, token t, token next) {
    const reach_words *expansion = &name->macro.reach;
    d->unclear |= expansion->words[TRAIT_STATEMENTS] || expansion->words[TRAIT_HIDDEN];
    d->is_type |= token_is(t, "typedef");
    d->is_data |= d->is_type;
    d->is_global |= token_is(t, "global") || token_is(t, "__global");
    if (token_is(next, "(") && !token_is(t, "__attribute__") && !token_is(t, "__attribute")) {
        d->unclear |= d->name || name->macro.defined;
        d->name = name;
        d->name_start = t.start;
    }
}

/* A variable often bears the name of some kernel, and most of its uses cannot be calls. */
static bool may_be_call(const declaration *d, token next) {
    if (d->macro_at == 0 && d->name && !d->in_body) {
        return false;
    }
    return next.kind != TOKEN_PUNCTUATOR || is_any(next, "()")
           || (d->macro_at > 0 && token_is(next, ","));
}

static void read_name(reader *r, token t) {
    declaration *d = &r->current;
    reach_name *name = name_of(r->scan, t);
    lexer ahead = r->lexer;
    token next = lexer_next(&ahead);
    reach_connect(&r->scan->graph, d->node, &name->macro);
    if (r->scan->tangled || d->unclear || may_be_call(d, next)) {
        reach_connect(&r->scan->graph, d->node, &name->function);
    }
    if (r->due.length == 0) {
        read_head_name(d, name, t, next);
    }
    d->after_macro = name->macro.defined;
}

static void end_declaration(reader *r, const char *end) {
    source_scan *s = r->scan;
    const declaration *d = &r->current;
    reach_connect(&s->graph, &s->everything, d->node);
    if (d->name && !d->unclear && !d->is_data) {
        d->name->function.defined |= d->in_body;
        reach_connect(&s->graph, &d->name->function, d->node);
        *ARENA_PUSH(s->graph.arena, s->functions, s->function_count) =
            (scanned_function){d->name->spelling, d->start, d->name_start, end};
    } else {
        reach_connect(&s->graph, &s->shared, d->node);
        if (d->is_global && !d->is_type && !d->name) {
            reach_give(d->node, TRAIT_HIDDEN, "a global variable");
        }
    }
    r->current = (declaration){0};
}

static void read_punctuator(reader *r, token t) {
    declaration *d = &r->current;
    if (r->due.length == 0) {
        d->is_data |= token_is(t, "=") || (token_is(t, "{") && !d->name);
        d->in_body |= token_is(t, "{") && !d->is_data;
    }
    follow_brackets(r->scan, &r->due, t);
    if (d->macro_at == 0 && d->after_macro && token_is(t, "(")) {
        d->macro_at = r->due.length;
    } else if (r->due.length < d->macro_at) {
        d->macro_at = 0;
    }
    d->after_macro = token_is(t, ")");
    if (r->due.length == 0 && token_is(t, d->in_body ? "}" : ";")) {
        end_declaration(r, t.start + t.length);
    }
}

static void read_declarations(source_scan *s, const char *source) {
    reader r = {s, lexer_start(source, strlen(source)), .due = {.arena = s->graph.arena}};
    for (token t = lexer_next(&r.lexer); t.kind != TOKEN_END; t = lexer_next(&r.lexer)) {
        if (t.kind == TOKEN_DIRECTIVE) {
            read_directive(&r);
            continue;
        }
        if (!r.current.node) {
            r.current.node = ARENA_NEW(s->graph.arena, reach_node);
            r.current.start = t.start;
        }
        if (r.due.length > 0) {
            follow_statement(s, r.current.node, &r.current.statement, &r.due, t, r.lexer);
        }
        if (t.kind == TOKEN_NAME) {
            read_name(&r, t);
        } else if (t.kind == TOKEN_PUNCTUATOR) {
            read_punctuator(&r, t);
        }
    }
    s->tangled |= r.due.length > 0;
    if (r.current.node) {
        r.current.unclear = true;
        end_declaration(&r, r.lexer.end);
    }
}

/* The scan ----------------------------------------------------------------------------------- */

source_scan *scan_source(const char *source, const char *options, arena *a) {
    source_scan *s = ARENA_NEW(a, source_scan);
    s->graph = (reach_graph){.arena = a, .marking = 1};
    if (strstr(options, "-include") || strstr(options, "-imacros")) {
        reach_give(&s->shared, TRAIT_HIDDEN, "-include");
    }
    read_macros(s, options_as_macros(options, a));
    read_macros(s, source);
    read_declarations(s, source);
    s->variable = program_variable_find(source, options, a);
    if (s->variable) {
        reach_give(&s->shared, TRAIT_SHARING, s->variable);
    }
    if (s->tangled) {
        reach_connect(&s->graph, &s->shared, &s->everything);
        s->function_count = 0;
    }
    return s;
}

static reach_node *function_node(const source_scan *scan, const char *spelling) {
    reach_name *name = reach_name_find(&scan->graph, spelling);
    return name && name->function.defined && !scan->tangled ? &name->function : NULL;
}

const reach_words *scan_function(const source_scan *scan, const char *name) {
    const reach_node *node = function_node(scan, name);
    return node ? &node->reach : NULL;
}

reach_words scan_kernel(const source_scan *scan, const char *name) {
    const reach_words *own = scan_function(scan, name);
    reach_words found = own ? *own : scan->everything.reach;
    for (trait t = 0; t < TRAIT_COUNT; t++) {
        found.words[t] = found.words[t] ? found.words[t] : scan->shared.reach.words[t];
    }
    return found;
}

bool scan_observes_group(const source_scan *scan, const char *name) {
    reach_words found = scan_kernel(scan, name);
    return found.words[TRAIT_GROUP] || found.words[TRAIT_HIDDEN];
}

const char *scan_program_variable(const source_scan *scan) {
    return scan->variable;
}

const scanned_function *scan_functions(const source_scan *scan, uint32_t *count) {
    *count = scan->function_count;
    return scan->functions;
}

void scan_mark_calls(source_scan *scan, const char *kernel) {
    reach_node *node = function_node(scan, kernel);
    reach_mark(&scan->graph, node ? node : &scan->everything);
    reach_mark(&scan->graph, &scan->shared);
}

void scan_clear_marks(source_scan *scan) {
    scan->graph.marking++;
}

bool scan_is_called(const source_scan *scan, const char *function) {
    const reach_name *name = reach_name_find(&scan->graph, function);
    return name && name->function.mark == scan->graph.marking;
}
