#include "expr/expr_emit.h"

#include <math.h>
#include <string.h>

static void append(expr_emitter *e, instruction next) {
    if (e->length == e->capacity) {
        (void)ARENA_PUSH(e->arena, e->code, e->capacity);
    }
    e->code[e->length++] = next;
}

/* Forms are stored with results, as part of their identity, and must never change. */
static digest form_of_constant(number value) {
    if (value.is_real && isnan(value.real)) {
        return digest_add_string((digest){0}, "nan");
    }
    const char *kind = value.is_real ? "real" : value.is_large ? "large" : "integer";
    return digest_add_u64(digest_add_string((digest){0}, kind), (uint64_t)value.integer);
}

/* One operand for several, which lie on the stack together. */
static operand combine(const char *name, const operand *operands, uint32_t count) {
    operand whole = {operands[0].start, 0, true, digest_add_string((digest){0}, name)};
    for (uint32_t i = 0; i < count; i++) {
        whole.stack_depth = (uint32_t)max_u64(whole.stack_depth, i + operands[i].stack_depth);
        whole.is_constant = whole.is_constant && operands[i].is_constant;
        whole.form = digest_add_digest(whole.form, operands[i].form);
    }
    return whole;
}

operand emit_push(expr_emitter *e, instruction push, const char *name) {
    bool is_constant = push.opcode == PUSH_CONSTANT;
    append(e, push);
    return (operand){e->length - 1, 1, is_constant,
                     is_constant ? form_of_constant(push.constant)
                                 : digest_add_string((digest){0}, name)};
}

operand emit_constant(expr_emitter *e, number value) {
    return emit_push(e, (instruction){.opcode = PUSH_CONSTANT, .constant = value}, NULL);
}

number emitted_constant(const expr_emitter *e, const operand *constant) {
    return e->code[constant->start].constant;
}

void emit_undo(expr_emitter *e, const operand *from) {
    e->length = from->start;
}

/* Replaces the last operand with its value, if all its parts are constants and it has one. */
static operand fold(expr_emitter *e, operand last) {
    number value;
    if (!last.is_constant
        || !expr_run(e->code + last.start, e->length - last.start, NULL, &value, &e->discarded)) {
        last.is_constant = false;
        return last;
    }
    emit_undo(e, &last);
    return emit_constant(e, value);
}

void emit_apply(expr_emitter *e, const operation *op, operand *operands) {
    if (op->apply != NULL) {
        append(e, (instruction){.opcode = APPLY, .operation = op});
        operands[0] = fold(e, combine(op->name, operands, op->arity));
    }
}

void emit_element(expr_emitter *e, const expr_buffer *buffer, operand *indices) {
    append(e, (instruction){.opcode = READ_ELEMENT, .buffer = buffer});
    indices[0] = combine("[]", indices, buffer->shape.rank);
    indices[0].form = digest_add_string(indices[0].form, buffer->name);
    indices[0].is_constant = false;
}

/* Of the code from `start` on, keeps one operand, which ends at `end`. */
static operand keep_only(expr_emitter *e, uint32_t start, operand kept, uint32_t end) {
    memmove(e->code + start, e->code + kept.start, (end - kept.start) * sizeof *e->code);
    e->length = start + (end - kept.start);
    kept.start = start;
    return kept;
}

void emit_logical_jump(expr_emitter *e, const operation *op) {
    append(e, (instruction){.opcode = op->binds == BINDS_OR ? JUMP_IF_TRUE_ELSE_POP
                                                            : JUMP_IF_FALSE_ELSE_POP});
}

void emit_logical(expr_emitter *e, const operation *op, operand *pair) {
    uint32_t jump = pair[1].start - 1;
    if (!pair[0].is_constant) {
        e->code[jump].argument = e->length - pair[1].start;
        pair[0] = combine(op->name, pair, 2);
    } else if (number_is_true(emitted_constant(e, &pair[0])) == (op->binds == BINDS_OR)) {
        e->length = jump;
    } else {
        pair[0] = keep_only(e, pair[0].start, pair[1], e->length);
    }
}

/* Until the chain ends, each jump's argument is the position of the jump before it. */
void emit_comparison(expr_emitter *e, comparison_chain *chain, const operation *op,
                     const operand *right, bool is_last) {
    chain->so_far = combine(op->name, (operand[]){chain->so_far, *right}, 2);
    if (!is_last) {
        chain->so_far.form = digest_add_string(chain->so_far.form, "chained");
        append(e, (instruction){COMPARE_OR_JUMP, chain->last_jump, .operation = op});
        chain->last_jump = e->length - 1;
        return;
    }
    append(e, (instruction){.opcode = APPLY, .operation = op});
    while (chain->last_jump != NO_INDEX) {
        uint32_t jump = chain->last_jump;
        chain->last_jump = e->code[jump].argument;
        e->code[jump].argument = e->length - jump - 1;
    }
    chain->so_far = fold(e, chain->so_far);
}

static void reverse(instruction *first, instruction *end) {
    while (end - first > 1) {
        instruction held = *first;
        *first++ = *--end;
        *end = held;
    }
}

/* Moves the code from `middle` to `end` in front of that from `start` to `middle`. */
static void rotate(expr_emitter *e, uint32_t start, uint32_t middle, uint32_t end) {
    reverse(e->code + start, e->code + middle);
    reverse(e->code + middle, e->code + end);
    reverse(e->code + start, e->code + end);
}

static void insert(expr_emitter *e, uint32_t at, instruction inserted) {
    append(e, inserted);
    rotate(e, at, e->length - 1, e->length);
}

void emit_choice(expr_emitter *e, operand *three) {
    uint32_t start = three[0].start;
    uint32_t condition = three[1].start;
    uint32_t otherwise = three[2].start;
    if (three[1].is_constant) {
        three[0] = number_is_true(emitted_constant(e, &three[1]))
                       ? keep_only(e, start, three[0], condition)
                       : keep_only(e, start, three[2], e->length);
        return;
    }
    rotate(e, start, condition, otherwise);
    insert(e, otherwise, (instruction){.opcode = JUMP, .argument = e->length - otherwise});
    insert(e, start + (otherwise - condition),
           (instruction){.opcode = POP_AND_JUMP_IF_FALSE, .argument = condition - start + 1});
    /* The three never lie on the stack together. */
    uint32_t depth = (uint32_t)max_u64(three[0].stack_depth,
                                       max_u64(three[1].stack_depth, three[2].stack_depth));
    three[0] = combine("if", three, 3);
    three[0].stack_depth = depth;
}
