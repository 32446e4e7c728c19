/* np.histogram's edges, as ranks of the counted type. A device then needs only to compare integers,
 * so it puts a value in NumPy's bin whatever its own arithmetic is like. */
#include "library/arrays/array_state.h"

#include "base/checked.h"

#include <string.h>

static number value_of_rank(scalar_type type, uint64_t rank) {
    uint64_t sign = rank_sign_bit(type);
    uint64_t bits = scalar_is_real(type) && rank < sign ? sign | (sign - rank) : rank ^ sign;
    return scalar_load(type, &bits);
}

/* That of the values, if they are real and it holds the range. */
static scalar_type edge_type(scalar_type source, const number range[2]) {
    uint64_t bits = 0;
    scalar_type type = scalar_is_real(source) ? source : SCALAR_DOUBLE;
    while (type != SCALAR_DOUBLE
           && !(scalar_store(type, range[0], &bits) && scalar_store(type, range[1], &bits))) {
        type = type == SCALAR_HALF ? SCALAR_FLOAT : SCALAR_DOUBLE;
    }
    return type;
}

/* As np.linspace makes it. Integers meet an end that is an integer exactly. */
static number edge_at(scalar_type source, const number range[2], uint64_t index, uint64_t bins) {
    number end = range[index > 0];
    bool is_end = index == 0 || index == bins;
    if (is_end && !end.is_real && !scalar_is_real(source)) {
        return end;
    }
    double low = number_as_real(range[0]), width = number_as_real(range[1]) - low;
    double step = width / (double)bins;
    double offset = step != 0 ? (double)index * step : (double)index / (double)bins * width;
    number edge = real_number(is_end ? number_as_real(end) : offset + low);
    scalar_type type = edge_type(source, range);
    uint64_t bits = 0;
    return scalar_store(type, edge, &bits) ? scalar_load(type, &bits) : edge;
}

static bool is_below(number a, number b) {
    return a.is_real || b.is_real ? number_as_real(a) < number_as_real(b)
                                  : number_integer(a) < number_integer(b);
}

/* The last bin includes its upper edge. */
static bool has_passed(number value, number edge, bool is_last) {
    return is_last ? is_below(edge, value) : !is_below(value, edge);
}

/* The least rank from `low` to `high` that has passed the edge, as `high` has. The search gallops
 * from `probe`, since there may be millions of bins and each is about as wide as the last. */
static uint64_t least_past(scalar_type type, number edge, bool is_last, uint64_t low,
                           uint64_t probe, uint64_t high) {
    probe = min_u64(probe, high - 1);
    for (uint64_t reach = 1; low < high; reach = capped_mul(reach, 2)) {
        if (has_passed(value_of_rank(type, probe), edge, is_last)) {
            high = probe;
            probe = high - min_u64(reach, divide_up(high - low, 2));
        } else {
            low = probe + 1;
            probe = low + min_u64(reach - 1, (high - low) / 2);
        }
    }
    return low;
}

static uint64_t bits_for_guess(double value, bool is_double) {
    float narrow = (float)value;
    uint32_t bits = 0;
    memcpy(&bits, &narrow, sizeof bits);
    return is_double ? (uint64_t)real_number(value).integer : bits;
}

histogram_guide histogram_edges(const arrays *all, const job_stage *stage, uint64_t *edges) {
    scalar_type type = all->job->buffers[stage->histogram.from].type.scalar;
    uint64_t bins = all->job->buffers[stage->histogram.to].count;
    const number *range = stage->histogram.range;
    uint64_t all_ones = UINT64_MAX >> (64 - 8 * scalar_bytes(type));
    uint64_t sign = rank_sign_bit(type), infinity = rank_infinity_bits(type);
    uint64_t rank = infinity > 0 ? sign - infinity : 0;
    uint64_t highest = infinity > 0 ? sign + infinity : all_ones;
    histogram_guide guide = {0};
    memset(edges, 0, HISTOGRAM_EDGE_COUNT(bins) * sizeof *edges);
    /* No value of an integer type may reach the upper slots. */
    for (uint64_t i = 0; i <= bins; i++) {
        number edge = edge_at(type, range, i, bins);
        if (!has_passed(value_of_rank(type, highest), edge, i == bins)) {
            break;
        }
        uint64_t expected = i >= 2 ? capped_add(rank, rank - edges[i - 1]) : rank;
        rank = least_past(type, edge, i == bins, rank, expected, highest);
        guide.origin = i == 0 ? rank : guide.origin;
        edges[++guide.top_slot] = rank;
    }
    edges[guide.top_slot + 1] = all_ones + 1;

    bool is_double = type == SCALAR_DOUBLE && all->facts->has_double;
    double low = number_as_real(range[0]), width = number_as_real(range[1]) - low;
    low -= scalar_is_real(type) ? 0 : number_as_real(value_of_rank(type, guide.origin));
    guide.low = bits_for_guess(low, is_double);
    guide.scale = bits_for_guess((double)bins / width, is_double);
    return guide;
}
