/* What all built-in kernels share. The host puts these macros first:
 *   MAX_AXES    the most axes of a view
 *   ITEMS       work-items in a group; with 1, an item walks through memory, as suits a CPU
 *   MAX_TILE    the most results that such an item reduces side by side
 *   HAS_DOUBLE  0 or 1 */

#pragma OPENCL FP_CONTRACT OFF

#define GROUPED __attribute__((reqd_work_group_size(ITEMS, 1, 1)))

/* These two are laid out as in builtin_order.h. */
typedef struct {
    long offset;
    ulong rank;
    ulong extent[MAX_AXES];
    long stride[MAX_AXES];
} walk;

typedef struct {
    walk kept, along;
    ulong first, count, to_index;
    ulong length, chunks, chunk_length, lanes, tile, tasks;
    ulong across, from_partials, total_bytes;
} order;

/* a[axis], for any axis but the first. An array in a kernel's argument takes only constant indices:
 * another crashes Mesa's Rusticl, and makes NVIDIA's compiler copy the argument for each item. */
#if MAX_AXES != 9
#error OF_AXIS lists the axes
#endif
#define OF_AXIS(a, axis) pick(axis, a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8])

long pick(ulong n, long a, long b, long c, long d, long e, long f, long g, long h) {
    return n <= 4 ? (n <= 2 ? (n == 1 ? a : b) : (n == 3 ? c : d))
                  : (n <= 6 ? (n == 5 ? e : f) : (n == 7 ? g : h));
}

/* Where the scalar at `position` lies. `run` gets how many, it included, are left in its row. */
long locate(const walk *w, ulong position, ulong *run) {
    if (w->rank == 1) {
        *run = w->extent[0] - position;
        return w->offset + (long)position * w->stride[0];
    }
    ulong rest = position / w->extent[0];
    ulong column = position - rest * w->extent[0];
    long at = w->offset + (long)column * w->stride[0];
    ulong axis = 1;
    for (; axis + 1 < w->rank; axis++) {
        ulong extent = OF_AXIS(w->extent, axis);
        ulong outer = rest / extent;
        at += (long)(rest - outer * extent) * OF_AXIS(w->stride, axis);
        rest = outer;
    }
    *run = w->extent[0] - column;
    return at + (long)rest * OF_AXIS(w->stride, axis);
}

void meet(void) {
#if ITEMS > 1
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

/* A `wide` is a real number of 64 bits: a double, as in wide_double.cl, or else the unrounded sum of
 * two floats. */

#if !HAS_DOUBLE

typedef float2 wide;
typedef float8 wide4;

wide wide_from_real(float x) {
    return (wide)(x, 0.0f);
}

/* `large` is the larger in size. A correction means nothing beside an infinity or a NaN. */
wide wide_normalised(float large, float small) {
    float sum = isfinite(large) ? large + small : large;
    return (wide)(sum, isfinite(sum) ? small - (sum - large) : 0.0f);
}

wide wide_add(wide a, wide b) {
    float sum = a.x + b.x;
    float from_b = sum - a.x;
    float lost = (a.x - (sum - from_b)) + (b.x - from_b);
    return wide_normalised(sum, lost + (a.y + b.y));
}

wide wide_from_ulong(ulong x) {
    wide upper = wide_from_real((float)(uint)(x >> 48) * 0x1p48f);
    wide middle = wide_from_real((float)(uint)(x >> 24 & 0xFFFFFF) * 0x1p24f);
    return wide_add(wide_add(upper, middle), wide_from_real((float)(uint)(x & 0xFFFFFF)));
}

/* By the upper half: on Mesa 22.3, `x < 0` is never true of a long that was made from an int. */
wide wide_from_long(long x) {
    wide size = wide_from_ulong(abs(x));
    return (int)(x >> 32) < 0 ? -size : size;
}

wide wide_multiply(wide a, wide b) {
    float product = a.x * b.x;
    return wide_normalised(product, fma(a.x, b.x, -product) + (a.x * b.y + a.y * b.x));
}

wide wide_divide(wide a, wide b) {
    float guess = a.x / b.x;
    wide rest = wide_add(a, -wide_multiply(wide_from_real(guess), b));
    return wide_normalised(guess, rest.x / b.x);
}

wide wide_root(wide x) {
    float guess = sqrt(x.x);
    wide rest = wide_add(x, -wide_multiply(wide_from_real(guess), wide_from_real(guess)));
    return wide_normalised(guess, guess > 0.0f ? rest.x / (2.0f * guess) : 0.0f);
}

float wide_rounded(wide x) {
    return x.x;
}

/* The bits of the double that is nearest to size * 2^exponent, which is no subnormal. */
ulong double_bits(bool negative, ulong size, int exponent) {
    ulong sign = (ulong)negative << 63;
    if (size == 0) {
        return sign;
    }
    int spare = (int)clz(size);
    ulong kept = size << spare >> 11;
    ulong dropped = size << spare & 0x7FF;
    kept += dropped + (kept & 1) > 0x400;
    /* The leading bit of `kept` adds one to the exponent. */
    return sign | (((ulong)(exponent - spare + 63 + 1022) << 52) + kept);
}

ulong double_bits_from_ulong(ulong x) {
    return double_bits(false, x, 0);
}

ulong double_bits_from_long(long x) {
    return double_bits(x < 0, abs(x), 0);
}

ulong double_bits_from_wide(wide x) {
    if (!isfinite(x.x)) {
        return isnan(x.x) ? 0x7FF8UL << 48 : x.x < 0.0f ? 0xFFF0UL << 48 : 0x7FF0UL << 48;
    }
    int exponent = 0;
    long upper = (long)(frexp(x.x, &exponent) * 0x1p62f);
    long whole = upper + (long)ldexp(x.y, 62 - exponent);
    return double_bits(signbit(x.x), abs(whole), exponent - 62);
}

/* From the bits of a double, which should be within a float's range. */
wide wide_from_bits(ulong bits) {
    int exponent = (int)(bits >> 52 & 0x7FF) - 1023;
    uint upper = (uint)(bits >> 29) & 0x7FFFFF, lower = (uint)bits & 0x1FFFFFFF;
    wide size = wide_normalised(ldexp((float)(upper | 0x800000), exponent - 23),
                                ldexp((float)lower, exponent - 52));
    size = exponent == 1024 && (upper | lower) != 0 ? wide_from_real(NAN) : size;
    return bits >> 63 ? -size : size;
}

ulong double_bits_from_real(float x) {
    return double_bits_from_wide(wide_from_real(x));
}

#endif
