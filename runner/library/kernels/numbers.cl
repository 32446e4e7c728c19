/* The operations of expressions that a device can do exactly as expr/operation.c does them. Where
 * the host would fail, or might give other bits, they set `clr_bad`, and the host takes the stage.
 * This follows the user's source and its macros, so every name has the reserved prefix. The host
 * puts `clr_has_double` first; without doubles, no number is ever real. */

#if clr_has_double
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double clr_real;
#define clr_real_from(bits) as_double(bits)
#define clr_bits_from(real) as_long(real)
#else
typedef float clr_real;
#define clr_real_from(bits) 0.0f
#define clr_bits_from(real) 0L
#endif

typedef struct {
    long clr_bits;
    int clr_is_real;
} clr_number;

#define clr_unary(name) static clr_inline clr_number name(clr_number clr_a, int *clr_bad)
#define clr_binary(name)                                                                           \
    static clr_inline clr_number name(clr_number clr_a, clr_number clr_b, int *clr_bad)
#define clr_are_whole (!clr_a.clr_is_real && !clr_b.clr_is_real)
#define clr_whole_a clr_a.clr_bits
#define clr_whole_b clr_b.clr_bits
#define clr_real_a clr_as_real(clr_a, clr_bad)
#define clr_real_b clr_as_real(clr_b, clr_bad)

static clr_inline clr_number clr_make(long clr_bits, int clr_is_real) {
    clr_number clr_made = {clr_bits, clr_is_real};
    return clr_made;
}

#define clr_of_whole(whole) clr_make(whole, 0)
#define clr_of_real(real) clr_make(clr_bits_from((clr_real)(real)), 1)

static clr_inline clr_real clr_as_real(clr_number clr_a, int *clr_bad) {
    if (clr_a.clr_is_real) {
        return clr_real_from(clr_a.clr_bits);
    }
    *clr_bad |= clr_whole_a > 1L << 53 || clr_whole_a < -(1L << 53);
    return (clr_real)clr_whole_a;
}

static clr_inline bool clr_holds(clr_number clr_a) {
    return clr_a.clr_is_real ? clr_real_from(clr_a.clr_bits) != 0 : clr_whole_a != 0;
}

/* Arithmetic */

clr_binary(clr_add) {
    if (!clr_are_whole) {
        return clr_of_real(clr_real_a + clr_real_b);
    }
    long clr_sum = (long)((ulong)clr_whole_a + (ulong)clr_whole_b);
    *clr_bad |= ((clr_whole_a ^ clr_sum) & (clr_whole_b ^ clr_sum)) < 0;
    return clr_of_whole(clr_sum);
}

clr_binary(clr_subtract) {
    if (!clr_are_whole) {
        return clr_of_real(clr_real_a - clr_real_b);
    }
    long clr_rest = (long)((ulong)clr_whole_a - (ulong)clr_whole_b);
    *clr_bad |= ((clr_whole_a ^ clr_whole_b) & (clr_whole_a ^ clr_rest)) < 0;
    return clr_of_whole(clr_rest);
}

clr_binary(clr_multiply) {
    if (!clr_are_whole) {
        return clr_of_real(clr_real_a * clr_real_b);
    }
    ulong clr_one = abs(clr_whole_a), clr_other = abs(clr_whole_b);
    *clr_bad |= mul_hi(clr_one, clr_other) != 0 || (long)(clr_one * clr_other) < 0;
    return clr_of_whole((long)((ulong)clr_whole_a * (ulong)clr_whole_b));
}

clr_binary(clr_divide) {
    *clr_bad |= !clr_holds(clr_b);
    return clr_of_real(clr_real_a / clr_real_b);
}

clr_unary(clr_negate) {
    return clr_a.clr_is_real ? clr_of_real(-clr_real_a)
                             : clr_subtract(clr_of_whole(0), clr_a, clr_bad);
}

clr_unary(clr_absolute) {
    *clr_bad |= !clr_a.clr_is_real && clr_whole_a == LONG_MIN;
    return clr_a.clr_is_real ? clr_of_real(fabs(clr_real_a)) : clr_of_whole(abs(clr_whole_a));
}

clr_unary(clr_root) {
    *clr_bad |= clr_real_a < 0;
    return clr_of_real(sqrt(clr_real_a));
}

/* Of whole numbers only */

clr_binary(clr_floor_divide) {
    if (clr_whole_b == 0 || clr_whole_a == LONG_MIN) {
        *clr_bad = 1;
        return clr_a;
    }
    long clr_quotient = clr_whole_a / clr_whole_b;
    return clr_of_whole(clr_quotient - (clr_quotient * clr_whole_b != clr_whole_a
                                        && (clr_whole_a ^ clr_whole_b) < 0));
}

clr_binary(clr_modulo) {
    ulong clr_quotient = clr_floor_divide(clr_a, clr_b, clr_bad).clr_bits;
    return clr_of_whole((long)(clr_whole_a - clr_quotient * clr_whole_b));
}

clr_binary(clr_power) {
    clr_number clr_result = clr_of_whole(1);
    *clr_bad |= clr_whole_b < 0;
    for (long clr_left = clr_whole_b; clr_left > 0; clr_left /= 2) {
        clr_result = clr_left % 2 ? clr_multiply(clr_result, clr_a, clr_bad) : clr_result;
        clr_a = clr_left > 1 ? clr_multiply(clr_a, clr_a, clr_bad) : clr_a;
    }
    return clr_result;
}

clr_binary(clr_next_multiple) {
    *clr_bad |= clr_whole_b <= 0;
    return clr_add(clr_a, clr_modulo(clr_negate(clr_a, clr_bad), clr_b, clr_bad), clr_bad);
}

clr_binary(clr_shift_left) {
    *clr_bad |= (ulong)clr_whole_b > 62;
    return clr_multiply(clr_a, clr_of_whole(1L << (clr_whole_b & 63)), clr_bad);
}

clr_binary(clr_shift_right) {
    *clr_bad |= (ulong)clr_whole_b > 63;
    return clr_of_whole(clr_whole_a >> (clr_whole_b & 63));
}

clr_binary(clr_bit_and) { return clr_of_whole(clr_whole_a & clr_whole_b); }
clr_binary(clr_bit_or) { return clr_of_whole(clr_whole_a | clr_whole_b); }
clr_binary(clr_bit_xor) { return clr_of_whole(clr_whole_a ^ clr_whole_b); }
clr_unary(clr_invert) { return clr_of_whole(~clr_whole_a); }

/* Comparisons */

#define clr_comparison(name, symbol)                                                               \
    clr_binary(name) {                                                                             \
        return clr_of_whole(clr_are_whole ? clr_whole_a symbol clr_whole_b                         \
                                          : clr_real_a symbol clr_real_b);                         \
    }

clr_comparison(clr_equal, ==)
clr_comparison(clr_unequal, !=)
clr_comparison(clr_below, <)
clr_comparison(clr_at_most, <=)
clr_comparison(clr_above, >)
clr_comparison(clr_at_least, >=)

clr_binary(clr_least) { return clr_holds(clr_above(clr_a, clr_b, clr_bad)) ? clr_b : clr_a; }
clr_binary(clr_greatest) { return clr_holds(clr_below(clr_a, clr_b, clr_bad)) ? clr_b : clr_a; }
clr_unary(clr_not) { return clr_of_whole(!clr_holds(clr_a)); }
clr_unary(clr_is_finite) { return clr_of_whole(!clr_a.clr_is_real || isfinite(clr_real_a)); }
clr_unary(clr_is_nan) { return clr_of_whole(clr_a.clr_is_real && isnan(clr_real_a)); }

/* Conversions. A NaN is left to the host, since devices differ in its bits. */

#define clr_rounding(name, how)                                                                    \
    clr_unary(name) {                                                                              \
        if (!clr_a.clr_is_real) {                                                                  \
            return clr_a;                                                                          \
        }                                                                                          \
        bool clr_fits = fabs(clr_real_a) < 0x1p63f;                                                \
        *clr_bad |= !clr_fits;                                                                     \
        return clr_of_whole(clr_fits ? (long)how(clr_real_a) : 0);                                 \
    }

clr_rounding(clr_round, rint)
clr_rounding(clr_floor, floor)
clr_rounding(clr_ceiling, ceil)

static clr_inline clr_number clr_to_whole(clr_number clr_a, long clr_low, long clr_high,
                                          int *clr_bad) {
    clr_number clr_b = clr_floor(clr_a, clr_bad);
    *clr_bad |= clr_a.clr_is_real && clr_real_a != floor(clr_real_a);
    *clr_bad |= clr_whole_b < clr_low || clr_whole_b > clr_high;
    return clr_b;
}

clr_unary(clr_to_double) {
    *clr_bad |= isnan(clr_real_a);
    return clr_of_real(clr_real_a);
}

/* A device may flush a subnormal float, so none is converted. */
clr_unary(clr_to_float) {
    clr_real clr_size = fabs(clr_real_a);
    *clr_bad |= clr_size != 0 && !(clr_size >= FLT_MIN && clr_size <= FLT_MAX);
    return clr_of_real((float)clr_real_a);
}

static clr_inline clr_number clr_of_float(int clr_bits) {
    clr_real clr_tiny = (clr_real)(clr_bits & 0x7FFFFF) * FLT_MIN * FLT_EPSILON;
    return clr_bits & 0x7F800000 ? clr_of_real(as_float(clr_bits))
                                 : clr_of_real(clr_bits < 0 ? -clr_tiny : clr_tiny);
}

/* The place along an axis, or 0. */
static clr_inline long clr_index(clr_number clr_a, long clr_extent, int *clr_bad) {
    long clr_place = clr_to_whole(clr_a, -clr_extent, clr_extent - 1, clr_bad).clr_bits;
    return *clr_bad ? 0 : clr_place < 0 ? clr_place + clr_extent : clr_place;
}
