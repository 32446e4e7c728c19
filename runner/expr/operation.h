/* The operators and functions of expressions: Python's arithmetic, within what a `number` holds. */
#pragma once

#include "base/suggest.h"
#include "model/number.h"

/* What to say of an integer that no `number` holds. */
#define INTEGER_RANGE_ADVICE "integers go from -2**63 to 0xFFFFFFFFFFFFFFFF, and do not wrap"

/* How tightly an operator binds, from the loosest. */
typedef enum {
    BINDS_NOTHING, /* a function */
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARISON,
    BINDS_BIT_OR,
    BINDS_BIT_XOR,
    BINDS_BIT_AND,
    BINDS_SHIFT,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_POWER,
} binding_power;

typedef struct {
    const char *name;
    uint32_t arity;
    binding_power binds;
    /* Takes its operands from `x` and leaves the result in x[0]. Returns NULL, or what is wrong. */
    const char *(*apply)(number *x);
    bool variadic; /* takes two operands or more, a pair at a time */
} operation;

/* What `apply` returns for an integer out of range. */
extern const char INTEGER_OVERFLOW[];

/* Each gives NULL for a name that is none. */
const operation *operation_infix(const char *name);
const operation *operation_prefix(const char *name);
const operation *operation_function(const char *name);

void operation_offer_functions(suggestion *s);

/* -1, 0 or 1, exactly, whatever their kinds; 2 if either is a NaN. */
int number_compare(number a, number b);
