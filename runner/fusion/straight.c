#include "fusion/straight.h"

#include "base/text.h"
#include "fusion/syntax/syntax.h"

#define MOST_CALL_DEPTH 16
#define INEXACT_CALL_OPERATIONS 40

typedef struct {
    const char *body;
    uint64_t operations;
} written_function;

typedef struct {
    arena *arena;
    const syntax_program *program;
    written_function *functions; /* by index */
    bool *may_be_constant;       /* by variable */
    uint64_t operations;         /* of the function that is being written */
    uint32_t call_depth, name_count;
    bool may_pad; /* a store of three lanes may put zero in the fourth */
    bool has_failed;
} writer;

static const char *write_value(writer *w, const syntax_node *n);
static uint64_t write_function(writer *w, const syntax_function *f);

static void copy_words(const writer *w, uint32_t from, uint32_t to, text *out) {
    for (uint32_t i = from; i < to; i++) {
        text_add(out, w->program->words.items[i].text);
        text_add(out, " ");
    }
}

/* The node's own words, around `first` in place of its first part and the values of the others. */
static const char *write_around(writer *w, const syntax_node *n, const char *first) {
    text out = {.arena = w->arena};
    uint32_t at = n->from;
    for (const syntax_node *part = n->parts; part; at = part->to, part = part->next) {
        copy_words(w, at, part->from, &out);
        uint64_t operations = w->operations;
        text_add(&out, first && part == n->parts ? first : write_value(w, part));
        w->operations = n->kind == NODE_ELEMENT ? operations : w->operations; /* mostly folded */
        text_add(&out, " ");
    }
    copy_words(w, at, n->to, &out);
    return text_string(&out);
}

static const char *type_name(const writer *w, const syntax_type *type) {
    return arena_printf(w->arena, "%s%.0u", type->scalar, type->lanes > 1 ? type->lanes : 0);
}

/* Declares a new name for the value. */
static const char *hold(writer *w, const char *type, const char *value, text *declarations) {
    const char *name = arena_printf(w->arena, "clr_held_%u", w->name_count++);
    text_printf(declarations, "%s %s = %s; ", type, name, value);
    return name;
}

static const syntax_node *inside_parentheses(const syntax_node *n) {
    return n->kind == NODE_PARENTHESES ? inside_parentheses(n->parts) : n;
}

/* Places ------------------------------------------------------------------------------------- */

/* What is assigned to, or has its address taken: it is not loaded. */
static const char *write_place(writer *w, const syntax_node *n) {
    bool is_within = n->kind == NODE_PARENTHESES || n->kind == NODE_LANES
                     || (n->kind == NODE_FIELD && !n->parts->type->target);
    return is_within ? write_around(w, n, write_place(w, n->parts))
           : n->kind == NODE_ELEMENT || n->kind == NODE_FIELD ? write_around(w, n, NULL)
                                                              : write_value(w, n);
}

/* The vector in a buffer that this is, or picks lanes from; or NULL. */
static const syntax_node *stored_vector(const syntax_node *n) {
    n = inside_parentheses(n);
    n = n->kind == NODE_LANES ? inside_parentheses(n->parts) : n;
    bool is_place = n->kind == NODE_ELEMENT || n->kind == NODE_FIELD;
    return is_place && n->space && n->type->kind == TYPE_REAL && syntax_is_vector(n) ? n : NULL;
}

static const char *write_lanes_address(writer *w, const syntax_node *vector) {
    return arena_printf(w->arena, "((%s %s *)&(%s))", vector->space, vector->type->scalar,
                        write_place(w, vector));
}

/* Where the node's lane K lies in its `stored_vector`. */
static uint32_t stored_lane(writer *w, const syntax_node *n, uint32_t k) {
    n = inside_parentheses(n);
    if (n->kind != NODE_LANES) {
        return k;
    }
    bool is_numbered = n->word.text[0] == 's';
    const char *names = is_numbered ? "0123456789abcdef" : "xyzw";
    w->has_failed |= strspn(n->word.text + is_numbered, names) != n->type->lanes;
    return w->has_failed ? 0 : (uint32_t)(strchr(names, n->word.text[k + is_numbered]) - names);
}

/* One lane alone can also be assigned to. */
static const char *write_load(writer *w, const syntax_node *n) {
    const syntax_node *vector = stored_vector(n);
    const char *address = write_lanes_address(w, vector);
    if (!syntax_is_vector(n)) {
        return arena_printf(w->arena, "(%s[%u])", address, stored_lane(w, n, 0));
    }
    text out = {.arena = w->arena};
    text_add(&out, "({ ");
    address = hold(w, "__auto_type", address, &out);
    text_printf(&out, "(%s)(", type_name(w, n->type));
    for (uint32_t k = 0; k < n->type->lanes; k++) {
        text_printf(&out, "%s%s[%u]", k ? ", " : "", address, stored_lane(w, n, k));
    }
    text_add(&out, "); })");
    return text_string(&out);
}

static const char *write_store(writer *w, const syntax_node *target, const char *value) {
    text out = {.arena = w->arena};
    text_add(&out, "({ ");
    value = hold(w, type_name(w, target->type), value, &out);
    const char *address =
        hold(w, "__auto_type", write_lanes_address(w, stored_vector(target)), &out);
    for (uint32_t k = 0; k < target->type->lanes; k++) {
        text_printf(&out, "%s[%u] = %s.s%x; ", address, stored_lane(w, target, k), value, k);
    }
    if (target->type->lanes == 3 && inside_parentheses(target) == stored_vector(target)) {
        text_printf(&out, "%s[3] = 0; ", address); /* a gap would keep the stores apart */
    }
    text_printf(&out, "%s; })", value);
    return text_string(&out);
}

/* Arithmetic --------------------------------------------------------------------------------- */

/* A compiler fuses across parentheses, and across a cast that changes nothing. */
static bool is_vector_arithmetic(const syntax_node *n) {
    bool is_transparent =
        n->kind == NODE_PARENTHESES || (n->kind == NODE_CAST && n->parts == n->last_part);
    return n->type->kind == TYPE_REAL && syntax_is_vector(n)
           && (is_transparent ? is_vector_arithmetic(n->parts)
                              : n->kind == NODE_BINARY || n->kind == NODE_UNARY);
}

/* Whether the compiler might work it out before it chooses the products to fuse. */
static bool may_be_constant(const writer *w, const syntax_node *n) {
    if (n->kind == NODE_VARIABLE) {
        return n->variable->is_of_file || w->may_be_constant[n->variable->index];
    }
    bool may = n->kind != NODE_CALL;
    for (const syntax_node *part = n->parts; part && may; part = part->next) {
        may = may_be_constant(w, part);
        if (n->kind == NODE_CHOICE) {
            break; /* a constant test may drop the side that varies */
        }
    }
    return may;
}

/* The expression with a name for each operand, and @ for the lane's number. */
static const char *write_formula(writer *w, const syntax_node *n, const syntax_type *type,
                                 text *declarations) {
    if (!is_vector_arithmetic(n)) {
        const char *held = hold(w, syntax_is_vector(n) ? type_name(w, type) : type->scalar,
                                write_value(w, n), declarations);
        return syntax_is_vector(n) ? arena_printf(w->arena, "%s.s@", held) : held;
    }
    const char *first = write_formula(w, n->parts, type, declarations);
    if (n->kind != NODE_BINARY) {
        return arena_printf(w->arena, "(%s%s)", n->kind == NODE_UNARY ? n->word.text : "", first);
    }
    /* With names for its factors, it would be fused in place of the sum's other product. */
    w->has_failed |= word_is(n->word, "*") && may_be_constant(w, n);
    w->operations += type->lanes;
    return arena_printf(w->arena, "(%s %s %s)", first, n->word.text,
                        write_formula(w, n->parts->next, type, declarations));
}

static const char *write_each_lane(const writer *w, const syntax_type *type, const char *formula,
                                   const text *declarations) {
    text out = {.arena = w->arena};
    text_printf(&out, "({ %s(%s)(", text_string(declarations), type_name(w, type));
    for (uint32_t k = 0; k < type->lanes; k++) {
        text_add(&out, k ? ", " : "");
        for (const char *at = formula; *at; at++) {
            text_add_bytes(&out, *at == '@' ? &"0123456789abcdef"[k % 16] : at, 1);
        }
    }
    text_add(&out, "); })");
    return text_string(&out);
}

static bool may_have_effects(const syntax_node *n) {
    bool found = n->kind == NODE_CALL || n->kind == NODE_ASSIGNMENT
                 || (n->kind == NODE_UNARY && word_is_among(n->word, " ++ -- "));
    for (const syntax_node *part = n->parts; part && !found; part = part->next) {
        found = may_have_effects(part);
    }
    return found;
}

/* What `v += w` assigns. */
static const char *write_update(writer *w, const syntax_node *n) {
    text declarations = {.arena = w->arena};
    const char *change = write_formula(w, n->parts->next, n->type, &declarations);
    const char *old = write_formula(w, n->parts, n->type, &declarations);
    w->has_failed |= may_have_effects(n->parts);
    w->operations += n->type->lanes;
    return write_each_lane(w, n->type,
                           arena_printf(w->arena, "%s %c %s", old, n->word.text[0], change),
                           &declarations);
}

/* Where branches meet, a variable that one of them has changed would be one vector again. */
static bool is_changed_in_branch(const syntax_node *target) {
    while (target->parts && !target->parts->type->target) {
        target = target->parts;
    }
    return target->kind == NODE_VARIABLE && target->variable->type->has_vectors
           && target->branches > target->variable->branches;
}

static const char *write_assignment(writer *w, const syntax_node *n) {
    const syntax_node *target = n->parts, *vector = stored_vector(target);
    /* A store of three lanes also writes the padding. */
    w->has_failed |= is_changed_in_branch(target)
                     || (vector && vector->type->lanes == 3 && !w->may_pad)
                     || (!vector && target->space && n->type->has_vectors);
    if (!syntax_is_vector(n)) {
        return write_around(w, n, vector ? write_load(w, target) : write_place(w, target));
    }
    const char *value = word_is(n->word, "=") ? write_value(w, target->next) : write_update(w, n);
    return vector ? write_store(w, target, value)
                  : arena_printf(w->arena, "%s = %s", write_place(w, target), value);
}

/* Functions ---------------------------------------------------------------------------------- */

static bool keeps_vector(const syntax_node *n) {
    bool has_vectors = n->type->has_vectors && !n->type->target;
    switch (n->kind) {
    case NODE_ELEMENT:
    case NODE_FIELD: return has_vectors && n->space && !stored_vector(n);
    case NODE_RETURN: return n->variable->type->has_vectors && n->branches > 0;
    case NODE_CHOICE: return has_vectors;
    case NODE_EXACT_CALL:
    case NODE_INEXACT_CALL: return has_vectors || (n->parts && syntax_is_vector(n->parts));
    default: return syntax_is_vector(n) && n->type->kind != TYPE_REAL;
    }
}

static const char *write_value(writer *w, const syntax_node *n) {
    /* PoCL's code for these has branches that no loop around it can be vectorised with. */
    bool is_periodic = n->kind == NODE_INEXACT_CALL && word_is_among(n->word, " sin cos tan ");
    w->has_failed |= n->kind == NODE_LOOP || is_periodic || keeps_vector(n)
                     || w->operations > STRAIGHT_MOST_OPERATIONS;
    if (w->has_failed) {
        return "";
    }
    if (is_vector_arithmetic(n)) {
        text declarations = {.arena = w->arena};
        const char *formula = write_formula(w, n, n->type, &declarations);
        return write_each_lane(w, n->type, formula, &declarations);
    }
    if (stored_vector(n)) {
        return write_load(w, n);
    }
    switch (n->kind) {
    case NODE_ASSIGNMENT: return write_assignment(w, n);
    case NODE_DECLARATION:
        w->may_be_constant[n->variable->index] =
            n->parts && !n->variable->is_changed && may_be_constant(w, n);
        break;
    case NODE_ADDRESS: return write_around(w, n, write_place(w, n->parts));
    case NODE_FIELD: return write_place(w, n);
    case NODE_BINARY:
    case NODE_EXACT_CALL: w->operations++; break;
    case NODE_INEXACT_CALL: w->operations += INEXACT_CALL_OPERATIONS; break;
    case NODE_CALL: w->operations += write_function(w, n->function); break;
    default: break;
    }
    return write_around(w, n, NULL);
}

/* Gives its operations. */
static uint64_t write_function(writer *w, const syntax_function *f) {
    w->has_failed |= !f || !f->body || w->call_depth == MOST_CALL_DEPTH;
    if (w->has_failed) {
        return 0;
    }
    written_function *own = &w->functions[f->index];
    if (!own->body) {
        uint64_t callers = w->operations;
        w->operations = 0;
        w->call_depth++;
        own->body = write_value(w, f->body);
        w->call_depth--;
        own->operations = w->operations;
        w->operations = callers;
    }
    return own->operations;
}

static const char *write_program(const writer *w) {
    const syntax_program *program = w->program;
    const syntax_function **starting =
        ARENA_ARRAY(w->arena, const syntax_function *, program->words.count);
    for (uint32_t i = 0; i < program->function_count; i++) {
        const syntax_function *f = program->functions[i];
        for (uint32_t k = 0; w->functions[i].body && k < f->head_count; k++) {
            starting[f->heads[k]] = starting[f->body->from] = f;
        }
    }
    text out = {.arena = w->arena};
    for (uint32_t at = 0; at < program->words.count;) {
        const syntax_function *f = starting[at];
        if (f && at == f->body->from) {
            text_printf(&out, "%s\n", w->functions[f->index].body);
            at = f->body->to;
        } else {
            /* On x86 this passes a struct field by field; elsewhere it is ignored. */
            text_add(&out, f ? "__attribute__((regcall)) " : "");
            copy_words(w, at, at + 1, &out);
            at++;
        }
    }
    return text_string(&out);
}

bool straighten_padded(const program_source *source, kernel_list kernels, bool may_pad, arena *a,
                       straight_code *out) {
    expansion expanded;
    if (!expand_source(source, 0, a, &expanded) || expanded.open_count > 0) {
        return false;
    }
    syntax_program program = syntax_read(expanded.words, a);
    writer w = {a, &program, .functions = ARENA_ARRAY(a, written_function, program.function_count),
                .may_be_constant = ARENA_ARRAY(a, bool, program.variable_count),
                .may_pad = may_pad};
    *out = (straight_code){0};
    for (uint32_t i = 0; i < kernels.count; i++) {
        out->operations += write_function(&w, syntax_find(&program, kernels.names[i]));
    }
    w.has_failed |= out->operations > STRAIGHT_MOST_OPERATIONS;
    out->source = w.has_failed ? NULL : write_program(&w);
    return !w.has_failed;
}

bool straighten(const program_source *source, kernel_list kernels, arena *a, straight_code *out) {
    return straighten_padded(source, kernels, false, a, out);
}
