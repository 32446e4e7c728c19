#include "library/arrays/array_text.h"

#include "library/builtin_order.h"
#include "library/builtin_text.h"

static const char shared_text[] = {
#include "arrays.cl.inc"
};
static const char scan_text[] = {
#include "scan.cl.inc"
};
static const char sort_text[] = {
#include "sort.cl.inc"
};
static const char permute_text[] = {
#include "permute.cl.inc"
};
static const char histogram_text[] = {
#include "histogram.cl.inc"
};
static const char histogram_counts_text[] = {
#include "histogram_counts.cl.inc"
};

static const array_kernel_spec SPECS[] = {
    [ARRAY_SCAN] = {"scan", scan_text, 9, 3},
    [ARRAY_SORT] = {"sort", sort_text, 8, 5},
    [ARRAY_PERMUTE] = {"permute", permute_text, 3, 3},
    [ARRAY_HISTOGRAM] = {"histogram", histogram_text, 11, 3},
    [ARRAY_HISTOGRAM_COUNTS] = {"histogram_counts", histogram_counts_text, 11, 2},
};

const array_kernel_spec *array_kernel_spec_of(array_kernel kernel) {
    return &SPECS[kernel];
}

uint64_t rank_sign_bit(scalar_type type) {
    bool has_sign = scalar_is_real(type) || scalar_is_signed(type);
    return has_sign ? UINT64_C(1) << (8 * scalar_bytes(type) - 1) : 0;
}

uint64_t rank_infinity_bits(scalar_type type) {
    static const uint64_t bits[SCALAR_TYPE_COUNT] = {
        [SCALAR_HALF] = 0x7C00, [SCALAR_FLOAT] = 0x7F800000, [SCALAR_DOUBLE] = 0x7FF0000000000000};
    return bits[type];
}

/* Integers wrap, so they are added without a sign. */
static const char *total_of(array_variant v) {
    bool is_wide = scalar_bytes(v.result) == 8;
    if (!scalar_is_real(v.result)) {
        return is_wide ? "ulong" : "uint";
    }
    return is_wide || v.source == SCALAR_DOUBLE ? "double" : "float";
}

static const char *bits_text(uint64_t bits, arena *a) {
    return arena_printf(a, "0x%" PRIX64 "U%s", bits, bits > UINT32_MAX ? "L" : "");
}

static void add_variant(text *t, array_variant v, uint32_t index) {
    arena *a = t->arena;
    bool is_real = scalar_is_real(v.result);
    const char *const macros[][2] = {
        {"SOURCE", scalar_name(v.source)},
        {"RESULT", scalar_name(v.result)},
        {"LANES", arena_printf(a, "%" PRIu32, v.lanes)},
        {"STRIDE",
         arena_printf(a, "%" PRIu32, element_stored_lanes((element_type){.lanes = v.lanes}))},
        {"BITS", scalar_name(builtin_bits_of(v.source))},
        {"SIGN_BIT", bits_text(rank_sign_bit(v.source), a)},
        {"INFINITY_BITS", bits_text(rank_infinity_bits(v.source), a)},
        {"READS_HALF", v.source == SCALAR_HALF ? "1" : "0"},
        {"WRITES_HALF", v.result == SCALAR_HALF ? "1" : "0"},
        {"TOTAL", total_of(v)},
        {"NOTHING", is_real ? "((TOTAL)-0.0f)" : "((TOTAL)0)"},
        {"ONE_NAN", is_real ? "((TOTAL)as_float(0x7FC00000))" : "((TOTAL)0)"},
    };
    text_printf(t, "#define NAMED(x) clrunner_##x##_%" PRIu32 "\n", index);
    for (size_t i = 0; i < COUNT_OF(macros); i++) {
        text_printf(t, "#define %s %s\n", macros[i][0], macros[i][1]);
    }
    text_add(t, SPECS[v.kernel].text);
    for (size_t i = 0; i < COUNT_OF(macros); i++) {
        text_printf(t, "#undef %s\n", macros[i][0]);
    }
    text_add(t, "#undef NAMED\n");
}

const char *array_text(const array_variant *variants, uint32_t count, const device_facts *facts,
                       arena *a) {
    text t = {.arena = a};
    text_printf(&t, "#define ITEMS %" PRIu64 "\n#define HAS_DOUBLE %d\n%s",
                builtin_group_items(facts), facts->has_double, shared_text);
    for (uint32_t i = 0; i < count; i++) {
        add_variant(&t, variants[i], i);
    }
    return text_string(&t);
}
