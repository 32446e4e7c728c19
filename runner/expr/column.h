/* The values of one operand at a number of elements, and operations on all of them at once. Each
 * gives what `operation.h` gives for one. Where that has a problem to report, these only fail. */
#pragma once

#include "expr/operation.h"
#include "model/element.h"

#define COLUMN_LENGTH 256

typedef enum {
    COLUMN_SAME, /* `value` stands for all, so an operation is done once */
    COLUMN_INTEGERS,
    COLUMN_REALS,
    COLUMN_MIXED, /* the only kind that may hold integers above INT64_MAX */
} column_kind;

typedef struct {
    column_kind kind;
    number value;
    union {
        _Alignas(64) int64_t integers[COLUMN_LENGTH];
        double reals[COLUMN_LENGTH];
    };
    bool is_real[COLUMN_LENGTH], is_large[COLUMN_LENGTH]; /* of a mixed one */
} column;

/* Positions in a column, in ascending order. */
typedef struct {
    uint32_t count;
    uint16_t at[COLUMN_LENGTH];
} column_part;

static inline void column_set_same(column *c, number value) {
    c->kind = COLUMN_SAME;
    c->value = value;
}

static inline number column_get(const column *c, uint32_t i) {
    bool is_mixed = c->kind == COLUMN_MIXED;
    return c->kind == COLUMN_SAME
               ? c->value
               : (number){.is_real = is_mixed ? c->is_real[i] : c->kind == COLUMN_REALS,
                          .is_large = is_mixed && c->is_large[i],
                          .integer = c->integers[i]};
}

/* Takes the operands from `x`, and leaves the result in x[0]; x[1] keeps its values. */
MUST_USE bool column_apply(const operation *op, column *x, uint32_t count);

/* parts[0] gets the positions of the false values, and parts[1] those of the true ones. Where
 * one has them all, only the counts are set. */
void column_split(const column *c, uint32_t count, column_part parts[2]);

/* Fills `to` with that part of `from`, which may be the same column. */
void column_gather(column *to, const column *from, const column_part *part);

/* Replaces that part of the `count` values of `to`. */
void column_scatter(column *to, uint32_t count, const column *from, const column_part *part);

/* Writes the values as `scalar_store` does, `stride_bytes` apart. */
MUST_USE bool column_store(const column *c, uint32_t count, scalar_type type, void *out,
                           size_t stride_bytes);

/* The same for the low bytes of integers, whatever their values. */
void column_store_bits(const int64_t *bits, uint32_t count, size_t size_bytes, void *out,
                       size_t stride_bytes);
