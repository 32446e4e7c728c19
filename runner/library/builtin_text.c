#include "library/builtin_text.h"

#include "library/builtin_order.h"

static const char common_text[] = {
#include "common.cl.inc"
};
static const char wide_double_text[] = {
#include "wide_double.cl.inc"
};
static const char gather_text[] = {
#include "gather.cl.inc"
};
static const char reduce_text[] = {
#include "reduce.cl.inc"
};

static const char statistics_text[] = {
#include "statistics.cl.inc"
};
static const char window_text[] = {
#include "window.cl.inc"
};
static const char points_text[] = {
#include "points.cl.inc"
};
static const char row_text[] = {
#include "row.cl.inc"
};

scalar_type builtin_bits_of(scalar_type type) {
    static const scalar_type by_size[] = {
        [1] = SCALAR_UCHAR, [2] = SCALAR_USHORT, [4] = SCALAR_UINT, [8] = SCALAR_ULONG};
    return by_size[scalar_bytes(type)];
}

/* What a reduction computes in. The names are those in kernels/common.cl. */
typedef enum { TOTAL_WIDE, TOTAL_REAL, TOTAL_LONG, TOTAL_ULONG } total_kind;

static const char *const total_names[] = {"wide", "real", "long", "ulong"};

/* The kind that holds a scalar exactly. */
static total_kind exact_kind(scalar_type type) {
    return scalar_is_real(type) ? TOTAL_REAL : type == SCALAR_ULONG ? TOTAL_ULONG : TOTAL_LONG;
}

static total_kind total_kind_of(builtin_variant v) {
    total_kind exact = exact_kind(v.source);
    switch (v.op) {
    case REDUCE_ARGMIN:
    case REDUCE_ARGMAX: return TOTAL_LONG;
    case REDUCE_STD:
    case REDUCE_MEAN:
    case REDUCE_NORM2: return TOTAL_WIDE;
    case REDUCE_SUM:
    case REDUCE_DOT: return exact == TOTAL_REAL ? TOTAL_WIDE : exact;
    case REDUCE_ABSMAX: return exact == TOTAL_REAL ? TOTAL_REAL : TOTAL_ULONG;
    case REDUCE_NONE:
    case REDUCE_MIN:
    case REDUCE_MAX: break;
    }
    return exact;
}

static void add_loads(text *t, builtin_variant v, total_kind total) {
    const char *real_name = v.source == SCALAR_DOUBLE ? "double" : "float";
    text_printf(t, "#define SOURCE %s\n#define TOTAL %s\n", scalar_name(v.source),
                v.op == REDUCE_STD    ? "wide4"
                : total == TOTAL_REAL ? real_name
                                      : total_names[total]);
    text_printf(t, "#define LOAD(p, at) %s\n",
                v.source == SCALAR_HALF ? "vload_half(at, p)" : "(p)[at]");
    if (total == TOTAL_WIDE) {
        text_printf(t, "#define VALUE(p, at) wide_from_%s(LOAD(p, at))\n",
                    total_names[exact_kind(v.source)]);
    } else {
        text_add(t, "#define VALUE(p, at) ((TOTAL)LOAD(p, at))\n");
    }
}

static const char *term_of(builtin_variant v, total_kind total) {
    switch (v.op) {
    case REDUCE_NORM2: return "wide_multiply(VALUE(from, at), VALUE(from, at))";
    case REDUCE_DOT:
        return total == TOTAL_WIDE ? "wide_multiply(VALUE(from, at), VALUE(other, at))"
                                   : "(TOTAL)((ulong)VALUE(from, at) * (ulong)VALUE(other, at))";
    case REDUCE_STD: return "clr_moments_of(wide_add(VALUE(from, at), -VALUE(from, base)))";
    case REDUCE_ABSMAX:
        return total == TOTAL_REAL ? "fabs(VALUE(from, at))" : "(TOTAL)abs(LOAD(from, at))";
    case REDUCE_NONE:
    case REDUCE_SUM:
    case REDUCE_ARGMIN:
    case REDUCE_ARGMAX:
    case REDUCE_MEAN:
    case REDUCE_MIN:
    case REDUCE_MAX: break;
    }
    return "VALUE(from, at)";
}

static const char *nothing_of(reduce_op op, total_kind total) {
    static const char *const highest[] = {"", "INFINITY", "LONG_MAX", "ULONG_MAX"};
    static const char *const lowest[] = {"", "-INFINITY", "LONG_MIN", "0"};
    return op == REDUCE_MIN ? highest[total] : op == REDUCE_MAX ? lowest[total] : "0";
}

/* A NaN wins from either side, and integers wrap. */
static const char *combination_of(reduce_op op, total_kind total) {
    if (op == REDUCE_STD) {
        return "clr_join_moments(a, b)";
    }
    if (op == REDUCE_MIN) {
        return total == TOTAL_REAL ? "(((b < a) | (b != b)) ? b : a)" : "(b < a ? b : a)";
    }
    if (op == REDUCE_MAX || op == REDUCE_ABSMAX) {
        return total == TOTAL_REAL ? "(((b > a) | (b != b)) ? b : a)" : "(b > a ? b : a)";
    }
    return total == TOTAL_WIDE ? "wide_add(a, b)" : "(TOTAL)((ulong)a + (ulong)b)";
}

static const char *finish_of(reduce_op op) {
    return op == REDUCE_MEAN    ? "wide_divide(x, wide_from_ulong(count))"
           : op == REDUCE_NORM2 ? "wide_root(x)"
                                : "x";
}

/* A value past an integer result's range saturates. */
static void add_store(text *t, builtin_variant v, total_kind total, bool has_double) {
    bool composed = v.result == SCALAR_DOUBLE && !has_double;
    bool is_integer = total == TOTAL_LONG || total == TOTAL_ULONG;
    const char *value = total == TOTAL_WIDE ? "wide_rounded(OUTCOME(x))" : "OUTCOME(x)";
    text_printf(t, "#define OUTCOME(x) %s\n",
                v.op == REDUCE_STD ? "clr_deviation(clr_squares_of(x), clr_count_of(x))"
                : v.kind == BUILTIN_NARROW_SEARCH ? "((x) & UINT_MAX)"
                : reduce_op_finds(v.op)           ? "(x).s1"
                                                  : "x");
    text_printf(t, "#define RESULT %s\n#define STORE(x, at) ",
                composed ? "ulong" : scalar_name(v.result));
    if (composed) {
        text_printf(t, "to[at] = double_bits_from_%s(OUTCOME(x))\n", total_names[total]);
    } else if (v.result == SCALAR_HALF) {
        text_printf(t, "vstore_half_rte(%s%s, at, to)\n", is_integer ? "(float)" : "", value);
    } else if (scalar_is_real(v.result)) {
        text_printf(t, "to[at] = (RESULT)%s\n", value);
    } else {
        text_printf(t, "to[at] = convert_%s_sat%s(%s)\n", scalar_name(v.result),
                    is_integer ? "" : "_rte", value);
    }
}

void builtin_define_wide(text *t, bool has_double) {
    text_add(t, has_double ? wide_double_text : "");
}

void builtin_define_statistics(text *t) {
    text_add(t, statistics_text);
}

/* RANK(x) is a signed integer that is the less the nearer x is to the wanted extreme, and least for
 * a NaN. The two zeros rank alike. A real is read as its bits, which no device flushes or lacks a
 * type for. */
static void add_rank(text *t, scalar_type type, bool wants_greatest) {
    static const uint64_t infinities[] = {
        [2] = 0x7C00, [4] = 0x7F800000, [8] = UINT64_C(0x7FF) << 52};
    uint32_t bytes = scalar_bytes(type);
    const char *flip = wants_greatest ? "~" : "";
    const char *rank = bytes == 8 ? "long" : "int", *least = bytes == 8 ? "LONG_MIN" : "INT_MIN";
    text_printf(t, "#define SOURCE %s\n",
                scalar_name(scalar_is_real(type) ? builtin_bits_of(type) : type));
    if (!scalar_is_real(type)) {
        text_printf(t, "#define RANK(x) (%s((%s)(x) ^ %s))\n", flip, rank,
                    scalar_is_signed(type) ? "0" : least);
        return;
    }
    text_printf(t,
                "#define VALUE(x) ((%4$s)((x) & %1$" PRIu64 "U))\n"
                "#define RANK(x) (VALUE(x) > %2$" PRIu64 " ? %5$s : %3$s((x) > %1$" PRIu64
                "U ? -VALUE(x) : VALUE(x)))\n",
                (UINT64_C(1) << (8 * bytes - 1)) - 1, infinities[bytes], flip, rank, least);
}

/* A total is a rank and a position. The least wins, so of equal terms the first. A CPU vectorises
 * only those that are one number. */
static void add_search(text *t, builtin_variant v) {
    add_rank(t, v.source, v.op == REDUCE_ARGMAX);
    text_add(t, "#define NOTHING ((TOTAL)(LONG_MAX))\n#define FINISH(x, count) x\n");
    if (v.kind == BUILTIN_NARROW_SEARCH) {
        text_add(
            t,
            "#define TOTAL long\n#define COMBINE(a, b) (b < a ? b : a)\n"
            "#define TERM(at, base, n) (long)((ulong)(uint)RANK(from[at]) << 32 | (ulong)(n))\n");
    } else {
        text_add(
            t,
            "#define TOTAL long2\n#define TERM(at, base, n) (long2)((long)RANK(from[at]), "
            "(long)(n))\n"
            "#define COMBINE(a, b) (((b.s0 < a.s0) | ((b.s0 == a.s0) & (b.s1 < a.s1))) ? b : a)\n");
    }
}

void builtin_define_formulas(text *t, builtin_variant v, bool has_double) {
    total_kind total = total_kind_of(v);
    if (reduce_op_finds(v.op)) {
        add_search(t, v);
    } else {
        add_loads(t, v, total);
        text_printf(t,
                    "#define TERM(at, base, n) %s\n#define NOTHING ((TOTAL)(%s))\n#define "
                    "COMBINE(a, b) %s\n"
                    "#define FINISH(x, count) %s\n",
                    term_of(v, total), nothing_of(v.op, total), combination_of(v.op, total),
                    finish_of(v.op));
    }
    add_store(t, v, total, has_double);
}

/* A staged sample may be a double on a device that has none. */
void builtin_define_window(text *t, builtin_variant v, bool has_double) {
    if (v.op == REDUCE_MIN || v.op == REDUCE_MAX) {
        add_rank(t, v.source, v.op == REDUCE_MAX);
        text_add(t, "#define KEPT SOURCE\n#define FRAME(i, size, n) window[i]\n"
                    "#define SAMPLE(at, i, size, n) window[i] = (n == 1) | (RANK(from[at]) < "
                    "RANK(window[i])) ? from[at] : window[i]\n");
        return;
    }
    if (v.source == SCALAR_DOUBLE && !has_double) {
        text_add(t, "#define SOURCE ulong\n#define VALUE(p, at) wide_from_bits((p)[at])\n");
    } else {
        add_loads(t, v, TOTAL_WIDE);
    }
    bool is_mean = v.op == REDUCE_MEAN;
    text_printf(t,
                "#define KEPT ulong\n#define SAMPLE(at, i, size, n) %s, VALUE(from, at), n)\n"
                "#define FRAME(i, size, n) double_bits_from_wide(%s, wide_from_ulong(n)))\n",
                is_mean ? "clr_sample_for_mean(window + (i)"
                        : "clr_sample_for_std(window + (i), size",
                is_mean ? "wide_divide(wide_from_bits(window[i])"
                        : "clr_deviation(wide_from_bits(window[2 * size + (i)])");
}

void builtin_undefine_formulas(text *t) {
    static const char *const macros[] = {"SOURCE",  "RESULT",  "TOTAL",   "LOAD",   "VALUE",
                                         "TERM",    "NOTHING", "COMBINE", "FINISH", "STORE",
                                         "OUTCOME", "RANK",    "KEPT",    "SAMPLE", "FRAME"};
    for (size_t i = 0; i < COUNT_OF(macros); i++) {
        text_printf(t, "#undef %s\n", macros[i]);
    }
}

static void add_variant(text *t, builtin_variant v, uint32_t index, bool has_double) {
    static const char *const moving_texts[] = {
        [BUILTIN_EXTRACT] = gather_text, [BUILTIN_POINTS] = points_text, [BUILTIN_ROW] = row_text};
    text_printf(t, "#define NAMED(x) clrunner_##x##_%" PRIu32 "\n", index);
    if (v.op == REDUCE_NONE) {
        text_printf(t, "#define SOURCE %s\n%s", scalar_name(v.source), moving_texts[v.kind]);
    } else if (v.kind == BUILTIN_WINDOW) {
        builtin_define_window(t, v, has_double);
        text_add(t, window_text);
    } else {
        builtin_define_formulas(t, v, has_double);
        text_add(t, reduce_text);
    }
    builtin_undefine_formulas(t);
    text_add(t, "#undef NAMED\n");
}

const char *builtin_text(const builtin_variant *variants, uint32_t count, const device_facts *facts,
                         arena *a) {
    text t = {.arena = a};
    text_printf(&t,
                "#define MAX_AXES %d\n#define ITEMS %" PRIu64 "\n#define MAX_TILE %d\n"
                "#define HAS_DOUBLE %d\n",
                SHAPE_MAX_AXES, builtin_group_items(facts), BUILTIN_MAX_TILE, facts->has_double);
    builtin_define_wide(&t, facts->has_double);
    text_add(&t, common_text);
    builtin_define_statistics(&t);
    for (uint32_t i = 0; i < count; i++) {
        add_variant(&t, variants[i], i, facts->has_double);
    }
    return text_string(&t);
}
