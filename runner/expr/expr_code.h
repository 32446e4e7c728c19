/* What an expression is compiled to: instructions for a machine with a stack of numbers. */
#pragma once

#include "base/hash.h"
#include "expr/expr_scope.h"
#include "expr/operation.h"
#include "model/element.h"

/* No code needs more; the compiler refuses any that would. */
#define EXPR_STACK_DEPTH (2 * LIMIT_EXPRESSION_DEPTH)

/* A buffer as an expression indexes it: a vector's lanes are its last axis. */
typedef struct {
    const char *name;
    uint32_t index;
    shape shape;
    shape stored;       /* the same in memory, where a three-vector has four lanes */
    const void *values; /* its elements, where they are read from the job file; or NULL */
    scalar_type scalar;
} expr_buffer;

typedef enum {
    PUSH_CONSTANT,
    PUSH_STEP,
    PUSH_VAR,
    PUSH_COUNTER,
    PUSH_INDEX,
    READ_ELEMENT,
    APPLY,
    COMPARE_OR_JUMP, /* a link of `a < b < c`: leaves `b`, or leaves 0 and jumps */
    JUMP,
    POP_AND_JUMP_IF_FALSE,
    JUMP_IF_FALSE_ELSE_POP,
    JUMP_IF_TRUE_ELSE_POP,
} opcode;

typedef struct {
    opcode opcode;
    uint32_t argument; /* an index; or how many instructions a jump skips, so code can be moved */
    union {
        number constant;
        const operation *operation;
        const expr_buffer *buffer;
    };
} instruction;

/* A name that the expression reads, and the instruction that gives its value. */
typedef struct {
    const char *name;
    instruction push;
} expr_name;

/* Only so many are kept for messages. */
#define EXPR_NAMES_SHOWN 12

struct expr {
    const instruction *code;
    uint32_t length;
    uint32_t uses;
    bool is_swept;
    const expr_name *names;
    uint32_t name_count;
    const char *text;
    source_place place;
    digest form; /* of its operations and their operands, each constant part by its value */
};

/* Runs any whole operand's code. */
MUST_USE bool expr_run(const instruction *code, uint32_t length, const expr_scope *scope,
                       number *out, error *err);

/* The scalar at a position of a buffer that has `values`. */
static inline number expr_buffer_value(const expr_buffer *buffer, uint64_t position) {
    return scalar_load(buffer->scalar,
                       (const char *)buffer->values + position * scalar_bytes(buffer->scalar));
}

/* The scalar's position in the buffer; a negative index counts from the end. */
MUST_USE bool expr_buffer_locate(const expr_buffer *buffer, const number *indices, uint64_t *out,
                                 error *err);
