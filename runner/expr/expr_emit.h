/* Writes an expression's code, operand by operand, and folds whatever is constant. Each call that
 * combines operands takes the last ones written, in order, and leaves the result in the first. */
#pragma once

#include "base/arena.h"
#include "expr/expr_code.h"

/* One for any number of expressions, nested ones too: `expr_emitter e = {.arena = a}`. */
typedef struct {
    arena *arena;
    instruction *code;
    uint32_t length;
    uint32_t capacity;
    error discarded; /* a constant part that fails is left for a run, which may never reach it */
} expr_emitter;

/* Its code runs from `start` to the next operand's. */
typedef struct {
    uint32_t start;
    uint32_t stack_depth;
    bool is_constant; /* and then one instruction */
    digest form;
} operand;

/* `name` is what an identity calls the value, unless it is a constant. */
operand emit_push(expr_emitter *e, instruction push, const char *name);
operand emit_constant(expr_emitter *e, number value);

number emitted_constant(const expr_emitter *e, const operand *constant);

/* Takes back the operand and all behind it. */
void emit_undo(expr_emitter *e, const operand *from);

void emit_apply(expr_emitter *e, const operation *op, operand *operands);
void emit_element(expr_emitter *e, const expr_buffer *buffer, operand *indices);

/* `a and b`, `a or b`: the jump goes between the two. */
void emit_logical_jump(expr_emitter *e, const operation *op);
void emit_logical(expr_emitter *e, const operation *op, operand *pair);

/* `a < b <= c`, from `comparison_chain chain = {.so_far = a, .last_jump = NO_INDEX}`. */
typedef struct {
    operand so_far;
    uint32_t last_jump;
} comparison_chain;

void emit_comparison(expr_emitter *e, comparison_chain *chain, const operation *op,
                     const operand *right, bool is_last);

/* `a if condition else b`, in that order. */
void emit_choice(expr_emitter *e, operand *three);
