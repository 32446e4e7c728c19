#include "fusion/folding.h"

#include "base/checked.h"
#include "fusion/rewrite.h"
#include "fusion/syntax/syntax.h"

#include <fnmatch.h>

#define MOST_OPEN_CONDITIONS 6
#define MOST_ROUNDS 64
#define WORD_BYTES 64

/* The most that a compiler could know of a value, or of any real in a vector, struct or array. */
typedef enum {
    KNOWS_NOTHING,
    KNOWS_ZERO, /* or an infinity or a NaN: no product with these is rounded */
    KNOWS_ANY,
} knowledge;

/* What holds for a variable anywhere in its function; for a pointer, of all that it may reach. */
typedef struct fact {
    knowledge known;
    bool is_literal;
    struct fact *same_as;
} fact;

typedef enum {
    PRODUCT_NONE,
    PRODUCT_OF_LITERALS,
    PRODUCT_UNCERTAIN, /* only one of two builds may know its factors */
} product;

typedef struct {
    knowledge known;
    bool is_literal; /* made of literals alone, so plain launches know it as well */
    product product;
    fact *place; /* where it lies or points; NULL if nowhere */
} value;

typedef struct {
    folding_terms terms;
    fact *facts;      /* by variable */
    bool *is_reached; /* by function */
    bool has_learnt, has_failed;
} checker;

/* Facts -------------------------------------------------------------------------------------- */

static knowledge either(knowledge a, knowledge b) {
    return a > b ? a : b;
}

static fact *settled(fact *f) {
    for (; f->same_as; f = f->same_as) {
        f->same_as = f->same_as->same_as ? f->same_as->same_as : f->same_as;
    }
    return f;
}

static void learn(checker *c, fact *place, knowledge known) {
    c->has_failed |= !place;
    if (place && settled(place)->known < known) {
        settled(place)->known = known;
        c->has_learnt = true;
    }
}

static void unite(checker *c, fact *a, fact *b) {
    c->has_failed |= !a || !b;
    if (a && b && settled(a) != settled(b)) {
        learn(c, a, settled(b)->known);
        settled(b)->same_as = settled(a);
        c->has_learnt = true;
    }
}

/* Bits that are stored as one type and loaded as another could be any real. */
static void check_pointers(checker *c, const syntax_type *to, const syntax_type *from) {
    const syntax_type *a = to->target, *b = from->target;
    if (a && b && a->target && b->target) {
        check_pointers(c, a, b);
    } else if (a || b) {
        c->has_failed |=
            !a || !b
            || (a != b && (a->has_reals || b->has_reals) && (!a->scalar || a->scalar != b->scalar));
    }
}

static void store(checker *c, fact *place, const syntax_type *type, const syntax_node *from,
                  value v) {
    if (type->target && from->kind != NODE_BRACES) {
        check_pointers(c, type, from->type);
        unite(c, place, v.place);
    } else if (type->has_reals) {
        learn(c, place, v.known);
    }
}

/* Arithmetic --------------------------------------------------------------------------------- */

static bool varies(value v, knowledge least) {
    return v.known >= least && !v.is_literal;
}

/* A compiler that knows the factors rounds their product, unless it knows the other term too. */
static bool may_round_otherwise(value term, value other) {
    return term.product == PRODUCT_UNCERTAIN
           || (term.product == PRODUCT_OF_LITERALS && varies(other, KNOWS_ANY));
}

static value operate(checker *c, char sign, value a, value b) {
    value result = {.is_literal = a.is_literal && b.is_literal};
    result.known = a.known < b.known ? a.known : b.known;
    c->has_failed |=
        c->terms == FOLDING_ANY_COMPILER && (varies(a, KNOWS_ZERO) || varies(b, KNOWS_ZERO));
    if (sign == '+' || sign == '-') {
        c->has_failed |= may_round_otherwise(a, b) || may_round_otherwise(b, a);
        result.known = result.known == KNOWS_NOTHING ? KNOWS_NOTHING : either(a.known, b.known);
    }
    if (sign == '*' && result.known == KNOWS_ANY) {
        result.product = result.is_literal ? PRODUCT_OF_LITERALS : PRODUCT_UNCERTAIN;
    }
    return result;
}

static value visit(checker *c, const syntax_node *n);

static value visit_binary(checker *c, const syntax_node *n) {
    const syntax_node *left = n->parts, *right = left->next;
    value a = visit(c, left), b = visit(c, right);
    if (n->type->kind == TYPE_REAL) {
        return operate(c, n->word.text[0], a, b);
    }
    /* Where two reals were found equal, knowing one is knowing both. */
    c->has_failed |= word_is_among(n->word, " == != ")
                     && (left->type->kind == TYPE_REAL || right->type->kind == TYPE_REAL)
                     && (varies(a, KNOWS_ZERO) || varies(b, KNOWS_ZERO)
                         || either(a.known, b.known) == KNOWS_ANY);
    return !n->type->target     ? (value){.is_literal = a.is_literal && b.is_literal}
           : left->type->target ? a
                                : b;
}

static value visit_assignment(checker *c, const syntax_node *n) {
    const syntax_node *source = n->parts->next;
    value target = visit(c, n->parts), given = visit(c, source);
    if (word_is(n->word, "=")) {
        store(c, target.place, n->type, source, given);
    } else if (n->type->kind == TYPE_REAL || source->type->kind == TYPE_REAL) {
        store(c, target.place, n->type, source, operate(c, n->word.text[0], target, given));
    }
    return (value){either(target.known, given.known), .product = given.product,
                   .place = target.place};
}

/* A value that is any of its parts, or is put together from them. */
static value visit_parts(checker *c, const syntax_node *n, const syntax_node *first) {
    value all = {.is_literal = true};
    for (const syntax_node *part = first; part; part = part->next) {
        value v = visit(c, part);
        if (n->type->target && n->kind != NODE_BRACES && n->kind != NODE_ADDRESS) {
            check_pointers(c, n->type, part->type);
            if (part != first) {
                unite(c, all.place, v.place);
            }
        }
        all = (value){either(all.known, v.known), all.is_literal && v.is_literal,
                      all.product > v.product ? all.product : v.product, v.place};
    }
    return all;
}

/* What an initialiser leaves out is zero. */
static bool leaves_nothing_out(const syntax_node *braces) {
    const syntax_variable *field = braces->type->fields;
    for (const syntax_node *part = braces->parts; part && field; part = part->next) {
        if (field->type->kind > TYPE_REAL || field->type->lanes > 1 || part->kind == NODE_BRACES) {
            return false;
        }
        field = field->next;
    }
    return braces->type->fields && !field;
}

/* The code of an inexact function has sums of products too. */
static value visit_built_in(checker *c, const syntax_node *n) {
    bool is_exact = n->kind == NODE_EXACT_CALL, knows_all = true;
    value result = {0};
    for (const syntax_node *part = n->parts; part; part = part->next) {
        value v = visit(c, part);
        knows_all &= v.known != KNOWS_NOTHING;
        if (n->type->has_reals) {
            c->has_failed |= (c->terms == FOLDING_ANY_COMPILER && varies(v, KNOWS_ZERO))
                             || (!is_exact && varies(v, KNOWS_ANY));
        }
        knowledge given = is_exact                ? (v.is_literal ? KNOWS_NOTHING : v.known)
                          : v.known == KNOWS_ZERO ? KNOWS_ANY
                                                  : KNOWS_NOTHING;
        result.known = either(result.known, given);
        /* A conversion to a value's own type may be a macro that does nothing. */
        result.product = strncmp(n->word.text, "convert_", 8) == 0 ? v.product : PRODUCT_NONE;
    }
    result.known = knows_all ? KNOWS_ANY : result.known;
    return result;
}

/* Functions ---------------------------------------------------------------------------------- */

static value value_of(const checker *c, const syntax_variable *v) {
    fact *own = &c->facts[v->index];
    bool is_number = v->type->kind <= TYPE_REAL && !v->is_changed;
    return (value){v->is_of_file ? KNOWS_ANY : settled(own)->known,
                   is_number && (own->is_literal || v->is_of_file), .place = own};
}

static void reach(checker *c, const syntax_function *f) {
    c->has_failed |= !f || !f->body;
    if (!c->has_failed && !c->is_reached[f->index]) {
        c->is_reached[f->index] = c->has_learnt = true;
    }
}

static value visit_call(checker *c, const syntax_node *n) {
    const syntax_variable *parameter = n->function->parameters;
    reach(c, n->function);
    for (const syntax_node *part = n->parts; part && !c->has_failed; part = part->next) {
        c->has_failed |= !parameter;
        if (parameter) {
            store(c, &c->facts[parameter->index], parameter->type, part, visit(c, part));
            parameter = parameter->next;
        }
    }
    return value_of(c, n->function->result);
}

static void visit_statement(checker *c, const syntax_node *n) {
    for (const syntax_node *part = n->parts; part; part = part->next) {
        value v = visit(c, part);
        if (n->variable) {
            fact *own = &c->facts[n->variable->index];
            store(c, own, n->variable->type, part, v);
            own->is_literal = v.is_literal && n->kind == NODE_DECLARATION;
        }
    }
}

static value visit_own(checker *c, const syntax_node *n) {
    value v = {0};
    switch (n->kind) {
    case NODE_NUMBER:
        v.known = n->word.text[strspn(n->word.text, "0.fF")] == '\0' ? KNOWS_ZERO : KNOWS_ANY;
        v.is_literal = true;
        return v;
    case NODE_VARIABLE:
        v = value_of(c, n->variable);
        learn(c, v.place, v.known);
        return v;
    case NODE_BINARY: return visit_binary(c, n);
    case NODE_ASSIGNMENT: return visit_assignment(c, n);
    case NODE_UNARY:
        c->has_failed |= n->type->kind == TYPE_REAL && word_is_among(n->word, " ++ -- ");
        return visit(c, n->parts);
    case NODE_PARENTHESES:
    case NODE_ADDRESS:
    case NODE_CAST: return visit_parts(c, n, n->parts);
    case NODE_CHOICE:
        v = visit_parts(c, n, n->parts->next);
        v.is_literal &= visit(c, n->parts).is_literal;
        return v;
    case NODE_BRACES:
        v.known = visit_parts(c, n, n->parts).known;
        v.known = either(v.known, leaves_nothing_out(n) ? KNOWS_NOTHING : KNOWS_ZERO);
        return v;
    case NODE_ELEMENT:
    case NODE_FIELD:
    case NODE_LANES:
        v = visit(c, n->parts);
        if (n->parts->next) {
            visit(c, n->parts->next);
        }
        return (value){v.known, .place = v.place};
    case NODE_CALL: return visit_call(c, n);
    case NODE_EXACT_CALL:
    case NODE_INEXACT_CALL: return visit_built_in(c, n);
    case NODE_STATEMENTS:
    case NODE_LOOP:
    case NODE_DECLARATION:
    case NODE_RETURN: visit_statement(c, n); break;
    }
    return v;
}

static value visit(checker *c, const syntax_node *n) {
    value v = visit_own(c, n);
    if (n->type->kind == TYPE_WHOLE && n->kind != NODE_NUMBER) {
        v.known = KNOWS_ANY;
    }
    return v;
}

static bool check_program(const syntax_program *program, kernel_list kernels, folding_terms terms,
                          arena *a) {
    checker c = {terms, ARENA_ARRAY(a, fact, program->variable_count),
                 .is_reached = ARENA_ARRAY(a, bool, program->function_count)};
    fact buffers = {0};
    for (uint32_t i = 0; i < kernels.count; i++) {
        const syntax_function *kernel = syntax_find(program, kernels.names[i]);
        reach(&c, kernel);
        for (const syntax_variable *v = kernel ? kernel->parameters : NULL; v; v = v->next) {
            if (terms == FOLDING_ACROSS_KERNELS && v->type->target && v->type->has_reals) {
                unite(&c, &buffers, &c.facts[v->index]);
            }
        }
    }
    for (uint32_t round = 0; c.has_learnt && !c.has_failed; round++) {
        c.has_learnt = false;
        c.has_failed = round == MOST_ROUNDS;
        for (uint32_t i = program->function_count; i-- > 0 && !c.has_failed;) {
            if (c.is_reached[i]) {
                visit(&c, program->functions[i]->body);
            }
        }
    }
    return !c.has_failed;
}

bool folding_goes_by_expression(const program_source *source, const device_facts *facts) {
    return facts->kind == DEVICE_KIND_CPU && device_is_pocl(facts)
           && !strstr(source->options, "denorms") && !strstr(source->options, "fp-contract")
           && !strstr(source->text, "clang fp");
}

/* It must hold whichever way the open conditions go. */
bool folding_is_harmless(const program_source *source, kernel_list kernels, folding_terms terms) {
    bool is_harmless = true, is_possible = false;
    for (uint64_t way = 0, open_count = 0; is_harmless && way >> open_count == 0; way++) {
        arena a = {0};
        expansion expanded;
        is_harmless = expand_source(source, (uint32_t)way, &a, &expanded)
                      && expanded.open_count <= MOST_OPEN_CONDITIONS;
        open_count = max_u64(open_count, expanded.open_count);
        if (is_harmless && !expanded.is_impossible) {
            syntax_program program = syntax_read(expanded.words, &a);
            is_harmless = check_program(&program, kernels, terms, &a);
            is_possible = true;
        }
        arena_free(&a);
    }
    return is_harmless && is_possible;
}

/* Opaque kernels ----------------------------------------------------------------------------- */

#define REAL_WORDS                                                                                 \
    "@(*@(float|double|half)*|@(M|FLT|DBL|native)_*|?(r)sqrt|fabs|fmin|fmax|fma|exp|log|sin|cos|"  \
    "tanh)"

static bool is_spelt(token t, const char *pattern) {
    char spelling[WORD_BYTES];
    return token_spell(t, spelling, sizeof spelling) < sizeof spelling
           && fnmatch(pattern, spelling, FNM_EXTMATCH) == 0;
}

bool folding_is_harmless_once(const program_source *source, kernel_list kernels,
                              folding_terms terms) {
    digest question = digest_add_u64(digest_add_string(source->build_key, "folding"), terms);
    for (uint32_t i = 0; i < kernels.count; i++) {
        question = digest_add_string(question, kernels.names[i]);
    }
    bool is_harmless = false;
    if (!program_source_recall(source, question, &is_harmless)) {
        is_harmless = folding_is_harmless(source, kernels, terms);
        program_source_remember(source, question, is_harmless);
    }
    return is_harmless;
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
        risk.has_reals |= t.kind == TOKEN_NUMBER
                              ? !is_spelt(t, "@(+([0-9])|0[xX]+([0-9a-fA-F]))*([uUlL])")
                              : is_spelt(t, REAL_WORDS);
        risk.takes_low_bits |=
            (is_spelt(before, "&?(=)") && is_spelt(t, "?(0x)@([1-7]|15|[fF])?([uU])"))
            || (is_spelt(before, "%?(=)") && is_spelt(t, "@(2|4|8|16)?([uU])"));
    }
    arena_free(&a);
    return risk;
}
