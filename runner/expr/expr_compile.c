#include "expr/expr_compile.h"

#include "base/checked.h"
#include "model/type_name.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MOST_WARNINGS = 20 };

typedef struct {
    const written_text *text;
    const expr_symbols *symbols;
    expr_emitter *emitter;
    arena *arena;
    error *err;
    expr_token token;
    bool follows_number;
    bool handles_bits;    /* it has another operator on bits, or a number in another base */
    size_t doubted_caret; /* the offset of the first ^ that may be meant as a power, or 0 */
    uint32_t depth;
    bool is_swept;
    expr_name names[EXPR_NAMES_SHOWN];
    uint32_t name_count;
} parser;

/* A user's own name hides these. */
static const struct {
    const char *name;
    number value;
} CONSTANTS[] = {
    {"pi", {true, .real = M_PI}}, {"inf", {true, .real = INFINITY}},
    {"nan", {true, .real = NAN}}, {"true", {.integer = 1}},
    {"yes", {.integer = 1}},      {"on", {.integer = 1}},
    {"false", {.integer = 0}},    {"no", {.integer = 0}},
    {"off", {.integer = 0}},
};

static bool parse_expression(parser *p, operand *out);
static bool parse_binary(parser *p, binding_power loosest, operand *out);

/* Tokens ------------------------------------------------------------------------------------- */

static source_place here(const parser *p) {
    return written_place(p->text, p->token.start);
}

static bool advance(parser *p) {
    const expr_token *t = &p->token;
    const char *written = p->text->bytes + t->start;
    p->follows_number = t->kind == EXPR_TOKEN_NUMBER;
    p->handles_bits |=
        p->follows_number
            ? t->end - t->start > 2 && written[0] == '0' && strchr("xXoObB", written[1]) != NULL
            : t->kind == EXPR_TOKEN_SYMBOL
                  && (strpbrk(t->text, "&|~") != NULL || strcmp(t->text, "<<") == 0
                      || strcmp(t->text, ">>") == 0);
    return expr_token_next(p->text, &p->token, p->err);
}

static bool sees(const parser *p, const char *symbol) {
    return p->token.kind == EXPR_TOKEN_SYMBOL && strcmp(p->token.text, symbol) == 0;
}

static const operation *infix_here(const parser *p) {
    return p->token.kind == EXPR_TOKEN_SYMBOL ? operation_infix(p->token.text) : NULL;
}

static bool refuse_token(parser *p, const char *expected) {
    const expr_token *t = &p->token;
    if (t->kind == EXPR_TOKEN_END) {
        return fail_at(p->err, here(p), "the expression ends where %s should follow", expected);
    }
    error_set_at(p->err, here(p), "expected %s, found \"%.*s\"", expected, (int)(t->end - t->start),
                 p->text->bytes + t->start);
    if (sees(p, ",") && t->start > 0 && isdigit((unsigned char)p->text->bytes[t->start - 1])
        && isdigit((unsigned char)p->text->bytes[t->end])) {
        error_append(p->err, "; a number has no comma: write 1000 or 1_000, and 0.5 for a half");
    } else if (sees(p, ",")) {
        error_append(p->err, "; a list is written in brackets: [a, b]");
    }
    return false;
}

static bool expect(parser *p, const char *symbol) {
    char quoted[16];
    snprintf(quoted, sizeof quoted, "\"%s\"", symbol);
    return sees(p, symbol) ? advance(p) : refuse_token(p, quoted);
}

static bool refuse_depth(parser *p) {
    return fail_at(p->err, here(p), "the expression is nested deeper than the limit of %d",
                   LIMIT_EXPRESSION_DEPTH);
}

/* Names -------------------------------------------------------------------------------------- */

static uint32_t use_of(opcode code) {
    static const uint32_t uses[] = {[PUSH_STEP] = EXPR_USES_STEP,
                                    [PUSH_VAR] = EXPR_USES_VAR,
                                    [PUSH_COUNTER] = EXPR_USES_COUNTER,
                                    [PUSH_INDEX] = EXPR_USES_INDEX,
                                    [READ_ELEMENT] = EXPR_USES_BUFFER};
    return code < COUNT_OF(uses) ? uses[code] : 0;
}

static bool refuse_name(parser *p, const char *name) {
    suggestion s = {.word = name};
    if (p->symbols->offer != NULL) {
        p->symbols->offer(p->symbols->context, &s);
    }
    error_set(p->err, ERROR_INPUT, "unknown name \"%s\"", name);
    if (strcmp(name, "steps") == 0) {
        error_append(p->err, "; an expression cannot read the job's steps, so put them in a param");
    } else if (strcmp(name, "np") == 0 || strcmp(name, "math") == 0) {
        error_append(p->err, "; functions and pi are written with no prefix");
    } else if (!suggestion_append(&s, p->err) && operation_function(name) != NULL) {
        error_append(p->err, "; the function is called as %s(x)", name);
    }
    error_append(p->err, "%s", p->symbols->on_names != NULL ? p->symbols->on_names : "");
    return false;
}

static bool find_symbol(parser *p, const char *name, expr_symbol *out) {
    *out = (expr_symbol){0};
    if (p->symbols->find != NULL && !p->symbols->find(p->symbols->context, name, out, p->err)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(CONSTANTS) && !out->is_known; i++) {
        out->is_known = strcasecmp(name, CONSTANTS[i].name) == 0;
        out->push = (instruction){.opcode = PUSH_CONSTANT, .constant = CONSTANTS[i].value};
    }
    p->is_swept = p->is_swept || out->is_swept;
    return out->is_known || refuse_name(p, name);
}

static bool check_allowed(parser *p, const char *name, const expr_symbol *symbol) {
    opcode code = symbol->push.opcode;
    if ((use_of(code) & ~p->symbols->allowed) == 0 || symbol->values != NULL) {
        return true;
    }
    if (code == READ_ELEMENT && (p->symbols->allowed & EXPR_USES_INDEX) != 0) {
        return fail(
            p->err, ERROR_INPUT,
            "\"init\" reads only buffers that have \"values\", and \"%s\" has none; give it "
            "some, or compute this in a kernel under \"setup\"",
            name);
    }
    return fail(p->err, ERROR_INPUT,
                "%s\"%s\" changes as the job runs, but this value must be known before it starts",
                code == PUSH_VAR       ? "the var "
                : code == READ_ELEMENT ? "the buffer "
                                       : "",
                name);
}

static void remember_name(parser *p, const char *name, instruction push) {
    for (uint32_t i = 0; i < p->name_count; i++) {
        if (strcmp(p->names[i].name, name) == 0) {
            return;
        }
    }
    if (p->name_count < EXPR_NAMES_SHOWN) {
        p->names[p->name_count++] = (expr_name){arena_string(p->arena, name), push};
    }
}

/* Brackets and calls ------------------------------------------------------------------------- */

static const expr_buffer *indexed_buffer(parser *p, const char *name, const expr_symbol *symbol) {
    expr_buffer *buffer = ARENA_NEW(p->arena, expr_buffer);
    *buffer = (expr_buffer){arena_string(p->arena, name),
                            symbol->push.argument,
                            symbol->shape,
                            symbol->shape,
                            symbol->values,
                            symbol->type.scalar};
    if (symbol->type.lanes > 1 || buffer->shape.rank == 0) {
        buffer->shape.extent[buffer->shape.rank++] = symbol->type.lanes;
        buffer->stored.extent[buffer->stored.rank++] = element_stored_lanes(symbol->type);
    }
    return buffer;
}

/* Not inlined, so that the indices are on the stack only for an element. */
__attribute__((noinline)) static bool parse_element(parser *p, const char *name,
                                                    const expr_symbol *symbol, operand *out) {
    if (symbol->type.fields != NULL) {
        return fail(p->err, ERROR_INPUT,
                    "\"%s\" holds structs, which an expression cannot read; let a kernel write "
                    "the number to a buffer of its own",
                    name);
    }
    const expr_buffer *buffer = indexed_buffer(p, name, symbol);
    uint32_t rank = buffer->shape.rank;
    operand indices[SHAPE_MAX_AXES];
    number values[SHAPE_MAX_AXES] = {0};
    uint32_t count = 0;
    for (; count < rank && sees(p, count == 0 ? "[" : ","); count++) {
        if (!advance(p) || !parse_expression(p, &indices[count])) {
            return false;
        }
        if (indices[count].is_constant) {
            values[count] = emitted_constant(p->emitter, &indices[count]);
        }
    }
    if (count < rank || sees(p, ",")) {
        return fail(p->err, ERROR_INPUT,
                    "\"%s\" is a buffer, %s; one of its numbers is read with %" PRIu32
                    " %s, as in %s[0%.*s]",
                    name, array_name(symbol->type, &symbol->shape).text, rank,
                    rank == 1 ? "index" : "indices", name, 3 * ((int)rank - 1),
                    ", 0, 0, 0, 0, 0, 0, 0, 0");
    }
    uint64_t position = 0;
    if (!expr_buffer_locate(buffer, values, &position, p->err)) {
        return false;
    }
    emit_element(p->emitter, buffer, indices);
    *out = indices[0];
    return expect(p, "]");
}

static bool parse_axis(parser *p, const shape *of, uint64_t *extent) {
    operand axis;
    if (!expect(p, ",")) {
        return false;
    }
    source_place place = here(p);
    if (!parse_expression(p, &axis)) {
        return false;
    }
    int64_t index = 0;
    uint64_t position = 0;
    if (!axis.is_constant || !number_as_integer(emitted_constant(p->emitter, &axis), &index)
        || !checked_index(index, of->rank, &position)) {
        return fail_at(p->err, place,
                       "the axis must be a constant below %" PRIu32
                       ", the number of the buffer's axes",
                       of->rank);
    }
    emit_undo(p->emitter, &axis);
    *extent = of->extent[position];
    return true;
}

/* `dim(u, 0)` or `size(u)`. */
static bool parse_extent(parser *p, bool has_axis, operand *out) {
    expr_symbol symbol;
    if (!advance(p)) {
        return false;
    }
    if (p->token.kind != EXPR_TOKEN_NAME) {
        return refuse_token(p, "a buffer's name");
    }
    if (!find_symbol(p, p->token.text, &symbol)) {
        return fail_near(p->err, here(p));
    }
    if (symbol.push.opcode != READ_ELEMENT) {
        return refuse_token(p, "a buffer's name");
    }
    uint64_t extent = shape_count(&symbol.shape);
    if (!advance(p) || (has_axis && !parse_axis(p, &symbol.shape, &extent))) {
        return false;
    }
    *out = emit_constant(p->emitter, integer_number((int64_t)extent));
    return expect(p, ")");
}

static bool refuse_function(parser *p, const char *name) {
    element_type type;
    if (type_from_name(name, &type, p->err)) {
        return fail(p->err, ERROR_INPUT,
                    "a cast such as %s(…) stands only around a whole kernel argument or define, "
                    "and names a scalar type; floor(…) and round(…) make a number whole",
                    name);
    }
    suggestion s = {.word = name};
    operation_offer_functions(&s);
    suggestion_offer(&s, "dim");
    suggestion_offer(&s, "size");
    error_set(p->err, ERROR_INPUT, "unknown function \"%s\"", name);
    suggestion_append(&s, p->err);
    return false;
}

static bool parse_call(parser *p, const char *name, operand *out) {
    if (strcmp(name, "dim") == 0 || strcmp(name, "size") == 0) {
        return parse_extent(p, name[0] == 'd', out);
    }
    const operation *function = operation_function(name);
    if (function == NULL) {
        return refuse_function(p, name);
    }
    operand operands[2];
    uint32_t count = 0;
    do {
        if (!advance(p) || !parse_expression(p, &operands[count > 0])) {
            return false;
        }
        if (++count >= function->arity) {
            emit_apply(p->emitter, function, operands);
        }
    } while (sees(p, ",") && (count < function->arity || function->variadic));
    if (sees(p, ",") || (count < function->arity && sees(p, ")"))) {
        return fail(p->err, ERROR_INPUT, "%s takes %" PRIu32 " argument%s%s", name, function->arity,
                    plural(function->arity), function->variadic ? " or more" : "");
    }
    *out = operands[0];
    return expect(p, ")");
}

static bool parse_symbol(parser *p, const char *name, operand *out) {
    expr_symbol symbol;
    if (!find_symbol(p, name, &symbol) || !check_allowed(p, name, &symbol)) {
        return false;
    }
    if (symbol.push.opcode == READ_ELEMENT) {
        return parse_element(p, name, &symbol, out);
    }
    if (sees(p, "[")) {
        return fail(p->err, ERROR_INPUT, "\"%s\" is a number, not a buffer", name);
    }
    remember_name(p, name, symbol.push);
    *out = emit_push(p->emitter, symbol.push, name);
    return true;
}

__attribute__((noinline)) static bool parse_name(parser *p, operand *out) {
    char name[sizeof p->token.text];
    memcpy(name, p->token.text, strlen(p->token.text) + 1);
    source_place place = here(p);
    bool has_prefix = p->token.end < p->text->length && p->text->bytes[p->token.end] == '.';
    if (has_prefix && (strcmp(name, "np") == 0 || strcmp(name, "math") == 0)) {
        return refuse_name(p, name) || fail_near(p->err, place);
    }
    return (advance(p) && (sees(p, "(") ? parse_call(p, name, out) : parse_symbol(p, name, out)))
           || fail_near(p->err, place);
}

/* Operators ---------------------------------------------------------------------------------- */

static bool parse_operand(parser *p, binding_power loosest, operand *out) {
    if (p->token.kind == EXPR_TOKEN_NUMBER) {
        *out = emit_constant(p->emitter, p->token.value);
        return advance(p);
    }
    if (p->token.kind == EXPR_TOKEN_NAME) {
        return parse_name(p, out);
    }
    if (sees(p, "(")) {
        return advance(p) && parse_expression(p, out) && expect(p, ")");
    }
    const operation *prefix = operation_prefix(p->token.text);
    if (prefix == NULL || prefix->binds < loosest) {
        return refuse_token(p, "a number or a name");
    }
    if (!advance(p) || !parse_binary(p, prefix->binds, out)) {
        return false;
    }
    emit_apply(p->emitter, prefix, out);
    return true;
}

static bool parse_comparisons(parser *p, operand *left) {
    comparison_chain chain = {.so_far = *left, .last_jump = NO_INDEX};
    for (bool is_last = false; !is_last;) {
        const operation *op = infix_here(p);
        operand right;
        if (!advance(p) || !parse_binary(p, BINDS_BIT_OR, &right)) {
            return false;
        }
        const operation *next = infix_here(p);
        is_last = next == NULL || next->binds != BINDS_COMPARISON;
        emit_comparison(p->emitter, &chain, op, &right, is_last);
    }
    *left = chain.so_far;
    return true;
}

/* Of what follows a ^. That binds loosely, so in "x^2 + y" it is the whole sum. "x ^ 1" flips a
 * bit. */
static bool may_be_exponent(const parser *p, const operand *right, bool begins_with_number) {
    return right->is_constant ? number_as_real(emitted_constant(p->emitter, right)) != 1
                              : begins_with_number;
}

static bool parse_right_side(parser *p, const operation *op, operand *left) {
    operand pair[2] = {*left};
    bool is_logical = op->binds <= BINDS_AND;
    if (is_logical) {
        emit_logical_jump(p->emitter, op);
    }
    /* A power groups to the right, and its exponent may have a sign. */
    binding_power tighter = op->binds == BINDS_POWER ? BINDS_SIGN : op->binds + 1;
    size_t offset = p->token.start;
    bool has_constant_base = p->follows_number || left->is_constant;
    if (!advance(p)) {
        return false;
    }
    bool precedes_number = p->token.kind == EXPR_TOKEN_NUMBER;
    if (!parse_binary(p, tighter, &pair[1])) {
        return false;
    }
    if (op->binds == BINDS_BIT_XOR && p->doubted_caret == 0
        && (has_constant_base || may_be_exponent(p, &pair[1], precedes_number))) {
        p->doubted_caret = offset;
    }
    (is_logical ? emit_logical : emit_apply)(p->emitter, op, pair);
    *left = pair[0];
    return true;
}

/* Operators of one strength are taken in a loop, so a long sum does not nest. */
static bool parse_binary(parser *p, binding_power loosest, operand *out) {
    if (p->depth++ > LIMIT_EXPRESSION_DEPTH) {
        return refuse_depth(p);
    }
    *out = (operand){0};
    if (!parse_operand(p, loosest, out)) {
        return false;
    }
    for (const operation *op; (op = infix_here(p)) != NULL && op->binds >= loosest;) {
        if (!(op->binds == BINDS_COMPARISON ? parse_comparisons(p, out)
                                            : parse_right_side(p, op, out))) {
            return false;
        }
    }
    p->depth--;
    return out->stack_depth <= EXPR_STACK_DEPTH || refuse_depth(p);
}

static bool parse_expression(parser *p, operand *out) {
    if (!parse_binary(p, BINDS_OR, out)) {
        return false;
    }
    if (!sees(p, "if")) {
        return true;
    }
    operand three[3] = {*out};
    p->depth++;
    if (!advance(p) || !parse_binary(p, BINDS_OR, &three[1]) || !expect(p, "else")
        || !parse_expression(p, &three[2])) {
        return false;
    }
    p->depth--;
    emit_choice(p->emitter, three);
    *out = three[0];
    return true;
}

/* The whole ---------------------------------------------------------------------------------- */

/* Moves the last operand's code out of the emitter. */
static expr *take_code(expr_emitter *emitter, const operand *whole, arena *a) {
    expr *e = ARENA_NEW(a, expr);
    e->length = emitter->length - whole->start;
    e->code = (void *)arena_copy(a, emitter->code + whole->start, e->length * sizeof *e->code);
    e->form = whole->form;
    for (uint32_t i = 0; i < e->length; i++) {
        e->uses |= use_of(e->code[i].opcode);
    }
    emit_undo(emitter, whole);
    return e;
}

static void warn_of_caret(const parser *p) {
    expr_warnings *w = p->symbols->warnings;
    if (w == NULL || p->doubted_caret == 0 || p->handles_bits || w->places.count >= MOST_WARNINGS) {
        return;
    }
    error doubt;
    error_set_at(&doubt, written_place(p->text, p->doubted_caret),
                 "\"^\" is an exclusive or of bits, and a power is written \"**\"; if bits are "
                 "meant, write a number in hex, as in a ^ 0x3");
    if (name_table_find(&w->places, doubt.place) == NO_INDEX) {
        name_table_add(&w->places, arena_string(w->places.arena, doubt.place), 0);
        log_doubt(w->log, &doubt);
    }
}

bool expr_compile(const written_text *text, const expr_symbols *symbols, expr_emitter *emitter,
                  arena *a, const expr **out, error *err) {
    if (text->length > LIMIT_EXPRESSION_BYTES) {
        return fail_at(err, text->place, "the expression is longer than the limit of %d MiB",
                       (int)(LIMIT_EXPRESSION_BYTES / MIB));
    }
    parser p = {.text = text, .symbols = symbols, .emitter = emitter, .arena = a, .err = err};
    operand whole;
    if (!advance(&p) || !parse_expression(&p, &whole)) {
        return false;
    }
    if (p.token.kind != EXPR_TOKEN_END) {
        return refuse_token(&p, "an operator");
    }
    expr *e = take_code(emitter, &whole, a);
    e->names = (void *)arena_copy(a, p.names, p.name_count * sizeof *p.names);
    e->name_count = p.name_count;
    e->is_swept = p.is_swept;
    e->text = arena_copy(a, text->bytes, text->length);
    e->place = text->place;
    number value;
    if (e->uses == 0 && !expr_eval(e, NULL, &value, err)) {
        expr_append_values(e, NULL, err);
        return false;
    }
    warn_of_caret(&p);
    *out = e;
    return true;
}

bool expr_compute(const written_text *text, const expr_symbols *symbols, number *out, error *err) {
    arena a = {0};
    expr_emitter emitter = {.arena = &a};
    const expr *e = NULL;
    bool ok = expr_compile(text, symbols, &emitter, &a, &e, err) && expr_eval(e, NULL, out, err);
    arena_free(&a);
    return ok;
}

expr *expr_of(instruction push, const char *name, source_place place, arena *a) {
    instruction room;
    expr_emitter emitter = {.code = &room, .capacity = 1};
    operand whole = emit_push(&emitter, push, name);
    expr *e = take_code(&emitter, &whole, a);
    e->text = name;
    e->place = place;
    return e;
}

expr *expr_of_count(uint64_t count, source_place place, arena *a) {
    instruction push = {.opcode = PUSH_CONSTANT, .constant = integer_number((int64_t)count)};
    return expr_of(push, arena_printf(a, "%" PRIu64, count), place, a);
}
