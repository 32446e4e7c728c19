#include "expr/expr_code.h"

#include "base/checked.h"

bool expr_buffer_locate(const expr_buffer *buffer, const number *indices, uint64_t *out,
                        error *err) {
    *out = 0;
    for (uint32_t axis = 0; axis < buffer->shape.rank; axis++) {
        uint64_t extent = buffer->shape.extent[axis];
        int64_t index = 0;
        uint64_t position = 0;
        if (!number_as_integer(indices[axis], &index) || !checked_index(index, extent, &position)) {
            return fail(err, ERROR_INPUT,
                        "%s is no index of \"%s\", whose axis %" PRIu32 " has length %" PRIu64,
                        number_format(indices[axis]).text, buffer->name, axis, extent);
        }
        *out = *out * buffer->stored.extent[axis] + position;
    }
    return true;
}

/* What one run of the code does about elements of 2**63 or more. */
typedef struct {
    bool as_doubles;
    bool were_read;
    bool overflowed;
} large_elements;

/* Replaces the indices with the element. */
static bool read_element(const expr_buffer *buffer, const expr_scope *scope, large_elements *large,
                         number *indices, error *err) {
    uint64_t position = 0;
    if (!expr_buffer_locate(buffer, indices, &position, err)) {
        return false;
    }
    if (buffer->values != NULL) {
        *indices = expr_buffer_value(buffer, position);
    } else if (!scope->read_scalar(scope->context, buffer->index, position, indices, err)) {
        return false;
    }
    large->were_read |= indices->is_large;
    if (indices->is_large && large->as_doubles) {
        *indices = real_number(number_as_real(*indices));
    }
    return true;
}

/* ULONG_MAX in a buffer equals 2.0**64 - 1, as it does in C. */
static const char *apply(const operation *op, large_elements *large, number *x) {
    if (large->were_read && op->binds == BINDS_COMPARISON
        && ((x[0].is_large && x[1].is_real) || (x[0].is_real && x[1].is_large))) {
        x[0] = real_number(number_as_real(x[0]));
        x[1] = real_number(number_as_real(x[1]));
    }
    const char *problem = op->apply(x);
    large->overflowed = problem == INTEGER_OVERFLOW;
    return problem;
}

/* Takes two numbers and leaves one. Returns whether the chain of comparisons goes on. */
static bool compare_link(const operation *comparison, large_elements *large, number *x) {
    number right = x[1];
    (void)apply(comparison, large, x);
    if (!number_is_true(x[0])) {
        return false;
    }
    x[0] = right;
    return true;
}

/* The compiler has balanced the stack and asked for no more than the scope has, which the analyser
 * cannot know. */
/* NOLINTBEGIN(clang-analyzer-core.*) */
static uint32_t branch(const instruction *at, large_elements *large, number **top) {
    bool jumps = true;
    if (at->opcode == COMPARE_OR_JUMP) {
        *top -= 1;
        jumps = !compare_link(at->operation, large, *top - 1);
    } else if (at->opcode != JUMP) {
        jumps = number_is_true((*top)[-1]) == (at->opcode == JUMP_IF_TRUE_ELSE_POP);
        *top -= !jumps || at->opcode == POP_AND_JUMP_IF_FALSE;
    }
    return jumps ? at->argument : 0;
}

static bool run_once(const instruction *code, uint32_t length, const expr_scope *scope,
                     large_elements *large, number *out, error *err) {
    number stack[EXPR_STACK_DEPTH];
    stack[0] = integer_number(0);
    number *top = stack; /* the first free place */
    for (const instruction *at = code; at < code + length; at++) {
        switch (at->opcode) {
        case PUSH_CONSTANT: *top++ = at->constant; break;
        case PUSH_STEP: *top++ = integer_number(scope->step); break;
        case PUSH_VAR: *top++ = scope->vars[at->argument]; break;
        case PUSH_COUNTER: *top++ = integer_number(scope->counters[at->argument]); break;
        case PUSH_INDEX: *top++ = integer_number(scope->indices[at->argument]); break;
        case READ_ELEMENT:
            top -= at->buffer->shape.rank;
            if (!read_element(at->buffer, scope, large, top++, err)) {
                return false;
            }
            break;
        case APPLY: {
            top -= at->operation->arity;
            const char *problem = apply(at->operation, large, top++);
            if (problem != NULL) {
                return fail(err, ERROR_INPUT, "%s", problem);
            }
            break;
        }
        default: at += branch(at, large, &top); break;
        }
    }
    *out = stack[0];
    return true;
}
/* NOLINTEND(clang-analyzer-core.*) */

/* Kernels mark "none yet" with ULONG_MAX, and arithmetic on that must not end a job. */
bool expr_run(const instruction *code, uint32_t length, const expr_scope *scope, number *out,
              error *err) {
    large_elements large = {0};
    if (run_once(code, length, scope, &large, out, err)) {
        return true;
    }
    large.as_doubles = true;
    return large.were_read && large.overflowed && run_once(code, length, scope, &large, out, err);
}
