#include "job/operation.h"

#include <math.h>
#include <string.h>

#define OVERFLOWS "the result overflows a 64-bit integer"
#define BY_ZERO "division by zero"
#define NOT_WHOLE "this operation needs whole numbers"

enum { UNORDERED = 2 };

static bool both_integers(const number *x) {
    return !x[0].is_real && !x[1].is_real;
}

static const char *give_integer(number *x, int64_t value) {
    x[0] = integer_number(value);
    return NULL;
}

static const char *give_real(number *x, double value) {
    x[0] = real_number(value);
    return NULL;
}

/* Arithmetic --------------------------------------------------------------------------------- */

#define CHECKED_OPERATOR(name, builtin, symbol)                                                    \
    static const char *name(number *x) {                                                           \
        if (both_integers(x)) {                                                                    \
            return builtin(x[0].integer, x[1].integer, &x[0].integer) ? OVERFLOWS : NULL;          \
        }                                                                                          \
        return give_real(x, number_as_real(x[0]) symbol number_as_real(x[1]));                     \
    }

CHECKED_OPERATOR(add, __builtin_add_overflow, +)
CHECKED_OPERATOR(subtract, __builtin_sub_overflow, -)
CHECKED_OPERATOR(multiply, __builtin_mul_overflow, *)

static uint64_t magnitude(int64_t value) {
    return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

/* Rounds once, where converting integers above 2**53 first would round three times. */
static double exact_quotient(int64_t a, int64_t b) {
    uint64_t top = magnitude(a);
    uint64_t bottom = magnitude(b);
    if (top == 0 || (top | bottom) >> 53 == 0) {
        return (double)a / (double)b;
    }
    int shift = 64 + __builtin_clzll(top);
    __uint128_t scaled = (__uint128_t)top << shift;
    double quotient = ldexp((double)(scaled / bottom | (scaled % bottom != 0)), -shift);
    return (a < 0) != (b < 0) ? -quotient : quotient;
}

static const char *divide(number *x) {
    if (!number_is_true(x[1])) {
        return BY_ZERO;
    }
    return give_real(x, both_integers(x) ? exact_quotient(x[0].integer, x[1].integer)
                                         : number_as_real(x[0]) / number_as_real(x[1]));
}

static const char *floor_divide(number *x) {
    if (!number_is_true(x[1])) {
        return BY_ZERO;
    }
    if (both_integers(x)) {
        int64_t a = x[0].integer;
        int64_t b = x[1].integer;
        if (a == INT64_MIN && b == -1) {
            return OVERFLOWS;
        }
        return give_integer(x, a / b - (a % b != 0 && (a < 0) != (b < 0)));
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
        int64_t b = x[1].integer;
        int64_t rest = b == -1 ? 0 : x[0].integer % b;
        return give_integer(x, rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest);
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
    int64_t result = 1;
    int64_t square = x[0].integer;
    for (int64_t left = x[1].integer; left > 0; left /= 2) {
        if ((left % 2 == 1 && __builtin_mul_overflow(result, square, &result))
            || (left > 1 && __builtin_mul_overflow(square, square, &square))) {
            return OVERFLOWS;
        }
    }
    return give_integer(x, result);
}

static const char *power(number *x) {
    if (both_integers(x) && x[1].integer >= 0) {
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
    if (x->is_real) {
        return give_real(x, -x->real);
    }
    return x->integer == INT64_MIN ? OVERFLOWS : give_integer(x, -x->integer);
}

static const char *logical_not(number *x) {
    return give_integer(x, !number_is_true(*x));
}

/* Whole numbers ------------------------------------------------------------------------------ */

static bool as_integers(const number *x, int64_t *a, int64_t *b) {
    return number_as_integer(x[0], a) && number_as_integer(x[1], b);
}

#define BIT_OPERATOR(name, symbol, problem)                                                        \
    static const char *name(number *x) {                                                           \
        int64_t a = 0;                                                                             \
        int64_t b = 0;                                                                             \
        return as_integers(x, &a, &b) ? give_integer(x, a symbol b) : (problem);                   \
    }

BIT_OPERATOR(bit_and, &, NOT_WHOLE)
BIT_OPERATOR(bit_or, |, NOT_WHOLE)
BIT_OPERATOR(bit_xor, ^, "^ is the exclusive or of whole numbers; a power is written **")

static const char *invert(number *x) {
    int64_t a = 0;
    return number_as_integer(*x, &a) ? give_integer(x, ~a) : NOT_WHOLE;
}

static const char *shift(number *x, bool left) {
    int64_t a = 0;
    int64_t by = 0;
    if (!as_integers(x, &a, &by)) {
        return NOT_WHOLE;
    }
    if (by < 0) {
        return "a shift's count is negative";
    }
    if (!left || a == 0) {
        return give_integer(x, a >> (by < 63 ? by : 63));
    }
    return by > 63 || __builtin_mul_overflow(a, UINT64_C(1) << by, &a) ? OVERFLOWS
                                                                       : give_integer(x, a);
}

static const char *shift_left(number *x) {
    return shift(x, true);
}

static const char *shift_right(number *x) {
    return shift(x, false);
}

static const char *next_multiple(number *x) {
    int64_t a = 0;
    int64_t unit = 0;
    if (!as_integers(x, &a, &unit)) {
        return NOT_WHOLE;
    }
    if (unit <= 0) {
        return "round_up needs a multiple above 0";
    }
    int64_t rest = a % unit;
    return __builtin_add_overflow(a, rest > 0 ? unit - rest : -rest, &a) ? OVERFLOWS
                                                                         : give_integer(x, a);
}

static const char *make_whole(number *x, double (*how)(double)) {
    int64_t whole = x->integer;
    if (x->is_real && !number_as_integer(real_number(how(x->real)), &whole)) {
        return isfinite(x->real) ? OVERFLOWS : "a NaN or an infinity has no nearest integer";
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

static int compare_real_with_integer(double a, int64_t b) {
    if (isnan(a)) {
        return UNORDERED;
    }
    if (a != (double)b || a >= 0x1p63) {
        return a < (double)b ? -1 : 1;
    }
    return ((int64_t)a > b) - ((int64_t)a < b);
}

int number_compare(number a, number b) {
    if (!a.is_real && !b.is_real) {
        return (a.integer > b.integer) - (a.integer < b.integer);
    }
    if (a.is_real && b.is_real) {
        return isunordered(a.real, b.real) ? UNORDERED : (a.real > b.real) - (a.real < b.real);
    }
    if (a.is_real) {
        return compare_real_with_integer(a.real, b.integer);
    }
    int reversed = compare_real_with_integer(b.real, a.integer);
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
    return x->integer < 0 ? negate(x) : NULL;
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
