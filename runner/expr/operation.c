#include "expr/operation.h"

#include "base/checked.h"

#include <math.h>
#include <string.h>

#define BY_ZERO "division by zero"
#define NOT_WHOLE "this operation needs whole numbers"

enum { UNORDERED = 2 };

const char INTEGER_OVERFLOW[] = "the result overflows a 64-bit integer; " INTEGER_RANGE_ADVICE;

static bool both_integers(const number *x) {
    return !x[0].is_real && !x[1].is_real;
}

static const char *give_integer(number *x, wide_integer value) {
    return number_from_wide(value, x) ? NULL : INTEGER_OVERFLOW;
}

static const char *give_real(number *x, double value) {
    x[0] = real_number(value);
    return NULL;
}

/* Arithmetic --------------------------------------------------------------------------------- */

static uint64_t magnitude(wide_integer value) {
    return (uint64_t)(value < 0 ? -value : value);
}

static wide_integer with_sign(uint64_t size, bool negative) {
    return negative ? -(wide_integer)size : size;
}

/* False where the product's magnitude passes 64 bits. */
static bool checked_product(wide_integer a, wide_integer b, wide_integer *out) {
    uint64_t size = 0;
    bool fits = checked_mul(magnitude(a), magnitude(b), &size);
    *out = with_sign(size, (a < 0) != (b < 0));
    return fits;
}

static const char *give_product(number *x, wide_integer a, wide_integer b) {
    wide_integer product = 0;
    return checked_product(a, b, &product) ? give_integer(x, product) : INTEGER_OVERFLOW;
}

static const char *add(number *x) {
    return both_integers(x) ? give_integer(x, number_integer(x[0]) + number_integer(x[1]))
                            : give_real(x, number_as_real(x[0]) + number_as_real(x[1]));
}

static const char *subtract(number *x) {
    return both_integers(x) ? give_integer(x, number_integer(x[0]) - number_integer(x[1]))
                            : give_real(x, number_as_real(x[0]) - number_as_real(x[1]));
}

static const char *multiply(number *x) {
    return both_integers(x) ? give_product(x, number_integer(x[0]), number_integer(x[1]))
                            : give_real(x, number_as_real(x[0]) * number_as_real(x[1]));
}

/* Rounds once, where converting integers above 2**53 first would round three times. */
static double exact_quotient(uint64_t top, uint64_t bottom) {
    if (top == 0 || (top | bottom) >> 53 == 0) {
        return (double)top / (double)bottom;
    }
    int shift = 64 + __builtin_clzll(top);
    __uint128_t scaled = (__uint128_t)top << shift;
    return ldexp((double)(scaled / bottom | (scaled % bottom != 0)), -shift);
}

static const char *divide(number *x) {
    if (!number_is_true(x[1])) {
        return BY_ZERO;
    }
    if (!both_integers(x)) {
        return give_real(x, number_as_real(x[0]) / number_as_real(x[1]));
    }
    wide_integer a = number_integer(x[0]);
    wide_integer b = number_integer(x[1]);
    double size = exact_quotient(magnitude(a), magnitude(b));
    return give_real(x, (a < 0) != (b < 0) ? -size : size);
}

/* By magnitudes, since a division of 128 bits is slow. */
static wide_integer floor_quotient(wide_integer a, wide_integer b) {
    return (a < 0) != (b < 0) ? -(wide_integer)divide_up(magnitude(a), magnitude(b))
                              : magnitude(a) / magnitude(b);
}

static const char *floor_divide(number *x) {
    if (!number_is_true(x[1])) {
        return BY_ZERO;
    }
    if (both_integers(x)) {
        return give_integer(x, floor_quotient(number_integer(x[0]), number_integer(x[1])));
    }
    double a = number_as_real(x[0]);
    double b = number_as_real(x[1]);
    double rest = fmod(a, b);
    double nearly = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    double whole = floor(nearly) + (nearly - floor(nearly) > 0.5);
    return give_real(x, whole == 0 ? copysign(0, a / b) : whole);
}

/* The result has the divisor's sign. */
static const char *modulo(number *x) {
    if (!number_is_true(x[1])) {
        return BY_ZERO;
    }
    if (both_integers(x)) {
        wide_integer a = number_integer(x[0]);
        wide_integer b = number_integer(x[1]);
        return give_integer(x, a - floor_quotient(a, b) * b);
    }
    double b = number_as_real(x[1]);
    double rest = fmod(number_as_real(x[0]), b);
    if (rest == 0) {
        return give_real(x, copysign(0, b));
    }
    return give_real(x, (rest < 0) != (b < 0) ? rest + b : rest);
}

/* A NaN or an infinity may pass through a function, but not come from it. */
static const char *give_checked(number *x, double value, double a, double b) {
    if (isnan(value) && !isnan(a) && !isnan(b)) {
        return "the value is outside the function's domain";
    }
    if (isinf(value) && isfinite(a) && isfinite(b)) {
        return "the result is infinite, or overflows a double";
    }
    return give_real(x, value);
}

static const char *integer_power(number *x) {
    wide_integer result = 1;
    wide_integer square = number_integer(x[0]);
    for (uint64_t left = magnitude(number_integer(x[1])); left > 0; left /= 2) {
        if ((left % 2 == 1 && !checked_product(result, square, &result))
            || (left > 1 && !checked_product(square, square, &square))) {
            return INTEGER_OVERFLOW;
        }
    }
    return give_integer(x, result);
}

static const char *power(number *x) {
    if (both_integers(x) && number_integer(x[1]) >= 0) {
        return integer_power(x);
    }
    double a = number_as_real(x[0]);
    double b = number_as_real(x[1]);
    if (a == 0 && b < 0 && isfinite(b)) {
        return BY_ZERO;
    }
    return give_checked(x, pow(a, b), a, b);
}

static const char *negate(number *x) {
    return x->is_real ? give_real(x, -x->real) : give_integer(x, -number_integer(*x));
}

static const char *logical_not(number *x) {
    return give_integer(x, !number_is_true(*x));
}

/* Whole numbers ------------------------------------------------------------------------------ */

static bool as_integers(const number *x, wide_integer *a, wide_integer *b) {
    return number_as_wide(x[0], a) && number_as_wide(x[1], b);
}

#define BIT_OPERATOR(name, symbol, problem)                                                        \
    static const char *name(number *x) {                                                           \
        wide_integer a = 0;                                                                        \
        wide_integer b = 0;                                                                        \
        return as_integers(x, &a, &b) ? give_integer(x, a symbol b) : (problem);                   \
    }

BIT_OPERATOR(bit_and, &, NOT_WHOLE)
BIT_OPERATOR(bit_or, |, NOT_WHOLE)
BIT_OPERATOR(bit_xor, ^, "^ is the exclusive or of whole numbers; a power is written **")

static const char *invert(number *x) {
    wide_integer a = 0;
    return number_as_wide(*x, &a) ? give_integer(x, ~a) : NOT_WHOLE;
}

static const char *shift(number *x, bool left) {
    wide_integer a = 0;
    wide_integer by = 0;
    if (!as_integers(x, &a, &by)) {
        return NOT_WHOLE;
    }
    if (by < 0) {
        return "a shift's count is negative";
    }
    if (!left || a == 0) {
        return give_integer(x, a >> (by < 64 ? by : 64));
    }
    return by < 64 ? give_product(x, a, UINT64_C(1) << by) : INTEGER_OVERFLOW;
}

static const char *shift_left(number *x) {
    return shift(x, true);
}

static const char *shift_right(number *x) {
    return shift(x, false);
}

static const char *next_multiple(number *x) {
    wide_integer a = 0;
    wide_integer unit = 0;
    if (!as_integers(x, &a, &unit)) {
        return NOT_WHOLE;
    }
    if (unit <= 0) {
        return "round_up needs a multiple above 0";
    }
    return give_integer(x, -floor_quotient(-a, unit) * unit);
}

static const char *make_whole(number *x, double (*how)(double)) {
    wide_integer whole = 0;
    if (!number_as_wide(x->is_real ? real_number(how(x->real)) : *x, &whole)) {
        return isfinite(x->real) ? INTEGER_OVERFLOW : "a NaN or an infinity has no nearest integer";
    }
    return give_integer(x, whole);
}

static const char *round_to_even(number *x) {
    return make_whole(x, nearbyint);
}

static const char *round_to_floor(number *x) {
    return make_whole(x, floor);
}

static const char *round_to_ceiling(number *x) {
    return make_whole(x, ceil);
}

/* Comparisons -------------------------------------------------------------------------------- */

static int compare_integers(wide_integer a, wide_integer b) {
    return (a > b) - (a < b);
}

static int compare_real_with_integer(double a, number b) {
    if (isnan(a)) {
        return UNORDERED;
    }
    if (a != number_as_real(b)) {
        return a < number_as_real(b) ? -1 : 1;
    }
    return compare_integers((wide_integer)a, number_integer(b));
}

int number_compare(number a, number b) {
    if (!a.is_real && !b.is_real) {
        return compare_integers(number_integer(a), number_integer(b));
    }
    if (a.is_real && b.is_real) {
        return isunordered(a.real, b.real) ? UNORDERED : (a.real > b.real) - (a.real < b.real);
    }
    if (a.is_real) {
        return compare_real_with_integer(a.real, b);
    }
    int reversed = compare_real_with_integer(b.real, a);
    return reversed == UNORDERED ? UNORDERED : -reversed;
}

#define COMPARISON(name, holds)                                                                    \
    static const char *name(number *x) {                                                           \
        int order = number_compare(x[0], x[1]);                                                    \
        return give_integer(x, (holds));                                                           \
    }

COMPARISON(equal, order == 0)
COMPARISON(unequal, order != 0)
COMPARISON(below, order < 0)
COMPARISON(at_most, order <= 0)
COMPARISON(above, order == 1)
COMPARISON(at_least, order == 0 || order == 1)

static const char *least(number *x) {
    x[0] = x[number_compare(x[0], x[1]) == 1];
    return NULL;
}

static const char *greatest(number *x) {
    x[0] = x[number_compare(x[0], x[1]) == -1];
    return NULL;
}

/* Functions of reals ------------------------------------------------------------------------- */

static const char *absolute(number *x) {
    if (x->is_real) {
        return give_real(x, fabs(x->real));
    }
    return number_integer(*x) < 0 ? negate(x) : NULL;
}

static const char *is_finite(number *x) {
    return give_integer(x, !x->is_real || isfinite(x->real));
}

static const char *is_nan(number *x) {
    return give_integer(x, x->is_real && isnan(x->real));
}

#define REAL_FUNCTION(name)                                                                        \
    static const char *real_##name(number *x) {                                                    \
        double a = number_as_real(*x);                                                             \
        return give_checked(x, name(a), a, 0);                                                     \
    }

REAL_FUNCTION(sqrt)
REAL_FUNCTION(exp)
REAL_FUNCTION(log)
REAL_FUNCTION(log2)
REAL_FUNCTION(log10)
REAL_FUNCTION(sin)
REAL_FUNCTION(cos)
REAL_FUNCTION(tan)
REAL_FUNCTION(asin)
REAL_FUNCTION(acos)
REAL_FUNCTION(atan)
REAL_FUNCTION(sinh)
REAL_FUNCTION(cosh)
REAL_FUNCTION(tanh)

static const char *real_atan2(number *x) {
    return give_real(x, atan2(number_as_real(x[0]), number_as_real(x[1])));
}

/* The table ---------------------------------------------------------------------------------- */

#define INFIX(name, binds, apply)                                                                  \
    { name, 2, binds, apply, false }
#define PREFIX(name, binds, apply)                                                                 \
    { name, 1, binds, apply, false }
#define FUNCTION(name, arity, apply)                                                               \
    { name, arity, BINDS_NOTHING, apply, false }

/* `and` and `or` may skip their right side, so the compiler makes jumps of them. */
static const operation INFIXES[] = {
    INFIX("+", BINDS_SUM, add),
    INFIX("-", BINDS_SUM, subtract),
    INFIX("*", BINDS_PRODUCT, multiply),
    INFIX("/", BINDS_PRODUCT, divide),
    INFIX("//", BINDS_PRODUCT, floor_divide),
    INFIX("%", BINDS_PRODUCT, modulo),
    INFIX("**", BINDS_POWER, power),
    INFIX("<<", BINDS_SHIFT, shift_left),
    INFIX(">>", BINDS_SHIFT, shift_right),
    INFIX("&", BINDS_BIT_AND, bit_and),
    INFIX("^", BINDS_BIT_XOR, bit_xor),
    INFIX("|", BINDS_BIT_OR, bit_or),
    INFIX("==", BINDS_COMPARISON, equal),
    INFIX("!=", BINDS_COMPARISON, unequal),
    INFIX("<", BINDS_COMPARISON, below),
    INFIX("<=", BINDS_COMPARISON, at_most),
    INFIX(">", BINDS_COMPARISON, above),
    INFIX(">=", BINDS_COMPARISON, at_least),
    INFIX("and", BINDS_AND, NULL),
    INFIX("or", BINDS_OR, NULL),
};

static const operation PREFIXES[] = {
    PREFIX("-", BINDS_SIGN, negate),
    PREFIX("+", BINDS_SIGN, NULL),
    PREFIX("~", BINDS_SIGN, invert),
    PREFIX("not", BINDS_NOT, logical_not),
};

static const operation FUNCTIONS[] = {
    {"min", 2, BINDS_NOTHING, least, true},
    {"max", 2, BINDS_NOTHING, greatest, true},
    FUNCTION("abs", 1, absolute),
    FUNCTION("round", 1, round_to_even),
    FUNCTION("floor", 1, round_to_floor),
    FUNCTION("ceil", 1, round_to_ceiling),
    FUNCTION("round_up", 2, next_multiple),
    FUNCTION("isfinite", 1, is_finite),
    FUNCTION("isnan", 1, is_nan),
    FUNCTION("sqrt", 1, real_sqrt),
    FUNCTION("exp", 1, real_exp),
    FUNCTION("log", 1, real_log),
    FUNCTION("log2", 1, real_log2),
    FUNCTION("log10", 1, real_log10),
    FUNCTION("sin", 1, real_sin),
    FUNCTION("cos", 1, real_cos),
    FUNCTION("tan", 1, real_tan),
    FUNCTION("asin", 1, real_asin),
    FUNCTION("acos", 1, real_acos),
    FUNCTION("atan", 1, real_atan),
    FUNCTION("atan2", 2, real_atan2),
    FUNCTION("sinh", 1, real_sinh),
    FUNCTION("cosh", 1, real_cosh),
    FUNCTION("tanh", 1, real_tanh),
    FUNCTION("pow", 2, power),
};

static const operation *find(const operation *table, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (table[i].name[0] == name[0] && strcmp(table[i].name, name) == 0) {
            return &table[i];
        }
    }
    return NULL;
}

const operation *operation_infix(const char *name) {
    return find(INFIXES, COUNT_OF(INFIXES), name);
}

const operation *operation_prefix(const char *name) {
    return find(PREFIXES, COUNT_OF(PREFIXES), name);
}

const operation *operation_function(const char *name) {
    return find(FUNCTIONS, COUNT_OF(FUNCTIONS), name);
}

void operation_offer_functions(suggestion *s) {
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++) {
        suggestion_offer(s, FUNCTIONS[i].name);
    }
}
