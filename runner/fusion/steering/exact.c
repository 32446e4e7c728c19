#include "fusion/steering/exact.h"

#include <string.h>

#define NEEDS_DOUBLES "needs doubles, which this device lacks"

typedef enum { GIVES_LIKE, GIVES_WHOLE, GIVES_REAL, TAKES_WHOLE } typing;

typedef struct {
    const char *name;
    uint32_t arity;
    typing typing;
    const char *function;
} exact_operation;

static const exact_operation OPERATIONS[] = {
    {"+", 2, GIVES_LIKE, "clr_add"},          {"-", 2, GIVES_LIKE, "clr_subtract"},
    {"*", 2, GIVES_LIKE, "clr_multiply"},     {"-", 1, GIVES_LIKE, "clr_negate"},
    {"abs", 1, GIVES_LIKE, "clr_absolute"},   {"min", 2, GIVES_LIKE, "clr_least"},
    {"max", 2, GIVES_LIKE, "clr_greatest"},   {"/", 2, GIVES_REAL, "clr_divide"},
    {"sqrt", 1, GIVES_REAL, "clr_root"},      {"//", 2, TAKES_WHOLE, "clr_floor_divide"},
    {"%", 2, TAKES_WHOLE, "clr_modulo"},      {"**", 2, TAKES_WHOLE, "clr_power"},
    {"pow", 2, TAKES_WHOLE, "clr_power"},     {"round_up", 2, TAKES_WHOLE, "clr_next_multiple"},
    {"<<", 2, TAKES_WHOLE, "clr_shift_left"}, {">>", 2, TAKES_WHOLE, "clr_shift_right"},
    {"&", 2, TAKES_WHOLE, "clr_bit_and"},     {"|", 2, TAKES_WHOLE, "clr_bit_or"},
    {"^", 2, TAKES_WHOLE, "clr_bit_xor"},     {"~", 1, TAKES_WHOLE, "clr_invert"},
    {"==", 2, GIVES_WHOLE, "clr_equal"},      {"!=", 2, GIVES_WHOLE, "clr_unequal"},
    {"<", 2, GIVES_WHOLE, "clr_below"},       {"<=", 2, GIVES_WHOLE, "clr_at_most"},
    {">", 2, GIVES_WHOLE, "clr_above"},       {">=", 2, GIVES_WHOLE, "clr_at_least"},
    {"not", 1, GIVES_WHOLE, "clr_not"},       {"isfinite", 1, GIVES_WHOLE, "clr_is_finite"},
    {"isnan", 1, GIVES_WHOLE, "clr_is_nan"},  {"round", 1, GIVES_WHOLE, "clr_round"},
    {"floor", 1, GIVES_WHOLE, "clr_floor"},   {"ceil", 1, GIVES_WHOLE, "clr_ceiling"},
};

static const exact_operation *find(const operation *op) {
    for (size_t i = 0; i < COUNT_OF(OPERATIONS); i++) {
        if (OPERATIONS[i].arity == op->arity && strcmp(OPERATIONS[i].name, op->name) == 0) {
            return &OPERATIONS[i];
        }
    }
    return NULL;
}

const char *exact_function(const operation *op) {
    return find(op) ? find(op)->function : NULL;
}

/* Replaces the operands' flags, which say whether each may be real, with the result's. */
static const char *apply(const operation *op, bool *reals, arena *a) {
    const exact_operation *exact = find(op);
    bool has_real = reals[0] || reals[op->arity - 1];
    if (!exact || (exact->typing == TAKES_WHOLE && has_real)) {
        return arena_printf(a, "takes `%s`%s, which a device may round otherwise", op->name,
                            exact ? " of a real" : "");
    }
    reals[0] = exact->typing == GIVES_REAL || (exact->typing == GIVES_LIKE && has_real);
    return NULL;
}

const char *exact_obstacle(const expr *e, const job *j, const device_facts *facts, arena *a) {
    bool *top = ARENA_ARRAY(a, bool, e->length + 1) + 1; /* the stack's first free place */
    bool *brought = ARENA_ARRAY(a, bool, e->length + 1); /* by instruction: a real, by a jump */
    for (uint32_t i = 0; i < e->length; i++) {
        const instruction *at = &e->code[i];
        const char *why = NULL;
        switch (at->opcode) {
        case PUSH_CONSTANT:
            *top++ = at->constant.is_real;
            why = at->constant.is_large ? "has an integer of 2**63 or more" : NULL;
            break;
        case PUSH_VAR: *top++ = j->vars[at->argument].value.is_real; break;
        case PUSH_STEP:
        case PUSH_COUNTER:
        case PUSH_INDEX: *top++ = false; break;
        case READ_ELEMENT:
            top -= at->buffer->shape.rank;
            *top++ = scalar_is_real(j->buffers[at->buffer->index].type.scalar);
            why = j->buffers[at->buffer->index].image != IMAGE_NONE ? "reads an image" : NULL;
            break;
        case APPLY:
            top -= at->operation->arity;
            why = apply(at->operation, top++, a);
            break;
        case COMPARE_OR_JUMP:
            top--;
            top[-1] = *top;
            break;
        case POP_AND_JUMP_IF_FALSE: top--; break;
        case JUMP:
        case JUMP_IF_FALSE_ELSE_POP:
        case JUMP_IF_TRUE_ELSE_POP: brought[i + 1 + at->argument] |= *--top; break;
        }
        top[-1] |= brought[i + 1];
        if (why || (top[-1] && !facts->has_double)) {
            return why ? why : NEEDS_DOUBLES;
        }
    }
    return NULL;
}

const char *exact_type_obstacle(scalar_type type, const device_facts *facts) {
    return type == SCALAR_HALF                          ? "computes a `half`"
           : scalar_is_real(type) && !facts->has_double ? NEEDS_DOUBLES
                                                        : NULL;
}

digest exact_add_key(digest key, const expr *e) {
    key = digest_add_u64(key, e != NULL ? e->length : 0);
    for (uint32_t i = 0; e != NULL && i < e->length; i++) {
        const instruction *at = &e->code[i];
        key = digest_add_u64(digest_add_u64(key, at->opcode), at->argument);
        if (at->opcode == PUSH_CONSTANT) {
            key = digest_add_u64(key, 2U * at->constant.is_real + at->constant.is_large);
        } else if (at->opcode == READ_ELEMENT) {
            key = digest_add(digest_add_u64(key, at->buffer->index), at->buffer->shape.extent,
                             at->buffer->shape.rank * sizeof(uint64_t));
        } else if (at->opcode == APPLY || at->opcode == COMPARE_OR_JUMP) {
            key = digest_add_string(key, at->operation->name);
            key = digest_add_u64(key, at->operation->arity);
        }
    }
    return key;
}
