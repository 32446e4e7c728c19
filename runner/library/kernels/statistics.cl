/* Standard deviations that do not cancel. Each term is first taken from one of the terms, and sums of
 * squares are kept about their own mean. A steered loop has this text behind the user's source and
 * its macros, so every name has the reserved prefix. */

/* Moments are a `wide4`: the count of terms, their mean, and the sum of their squared deviations. */
#define clr_count_of(m) (m).lo.lo
#define clr_mean_of(m) (m).lo.hi
#define clr_squares_of(m) (m).hi.lo

/* An infinity leaves a NaN, as in NumPy. */
static inline wide4 clr_moments_of(wide clr_x) {
    return (wide4)(wide_from_real(1.0f), clr_x, wide_add(clr_x, -clr_x), wide_from_real(0.0f));
}

/* By the pairwise formula of Chan, Golub and LeVeque. */
static inline wide4 clr_join_moments(wide4 clr_a, wide4 clr_b) {
#pragma OPENCL FP_CONTRACT OFF
    wide clr_count = wide_add(clr_count_of(clr_a), clr_count_of(clr_b));
    wide clr_gap = wide_add(clr_mean_of(clr_b), -clr_mean_of(clr_a));
    wide clr_move = wide_multiply(clr_gap, wide_divide(clr_count_of(clr_b), clr_count));
    wide clr_between = wide_multiply(wide_multiply(clr_move, clr_count_of(clr_a)), clr_gap);
    wide clr_within = wide_add(clr_squares_of(clr_a), clr_squares_of(clr_b));
    wide4 clr_joined = (wide4)(clr_count, wide_add(clr_mean_of(clr_a), clr_move),
                               wide_add(clr_within, clr_between), wide_from_real(0.0f));
    return wide_rounded(clr_count_of(clr_b)) == 0 ? clr_a : clr_joined;
}

#define clr_deviation(squares, count) wide_root(wide_divide(squares, count))

/* A window's accumulators are planes of `size` doubles, held as bits. Each of these takes the window's
 * `n`th sample of one scalar; the first replaces whatever lies there. */

static inline void clr_sample_for_mean(global ulong *clr_sum, wide clr_x, ulong clr_n) {
    *clr_sum = double_bits_from_wide(clr_n == 1 ? clr_x : wide_add(wide_from_bits(*clr_sum), clr_x));
}

/* By Welford's method. The planes: the first sample, the mean less that, and the squares. */
static inline void clr_sample_for_std(global ulong *clr_kept, ulong clr_size, wide clr_x,
                                      ulong clr_n) {
#pragma OPENCL FP_CONTRACT OFF
    if (clr_n == 1) {
        clr_kept[0] = double_bits_from_wide(clr_x);
        clr_kept[clr_size] = clr_kept[2 * clr_size] = double_bits_from_wide(wide_add(clr_x, -clr_x));
        return;
    }
    wide clr_term = wide_add(clr_x, -wide_from_bits(clr_kept[0]));
    wide clr_mean = wide_from_bits(clr_kept[clr_size]);
    wide clr_gap = wide_add(clr_term, -clr_mean);
    clr_mean = wide_add(clr_mean, wide_divide(clr_gap, wide_from_ulong(clr_n)));
    wide clr_square = wide_multiply(clr_gap, wide_add(clr_term, -clr_mean));
    clr_kept[clr_size] = double_bits_from_wide(clr_mean);
    clr_kept[2 * clr_size] =
        double_bits_from_wide(wide_add(wide_from_bits(clr_kept[2 * clr_size]), clr_square));
}
