/* Whether a compiler may be told a kernel's integers. It fuses `a * b + c` into one rounding,
 * unless it knows a and b: then it rounds their product first. An integer can make a real known
 * through a conversion, a table, a branch or a store. So this takes every integer for known, works
 * out which reals could then be, and accepts code in which that cannot change a rounding. */
#pragma once

#include "source/source.h"

typedef struct {
    const char *const *names;
    uint32_t count;
} kernel_list;

typedef enum {
    /* Nothing is assumed of the compiler, so no arithmetic may meet such a real. */
    FOLDING_ANY_COMPILER,
    /* It fuses only inside one expression, and rounds each other operator correctly. */
    FOLDING_BY_EXPRESSION,
    /* The same; and it may see, in each kernel, what any of them has stored. */
    FOLDING_ACROSS_KERNELS,
} folding_terms;

/* Whether FOLDING_BY_EXPRESSION is true of this device's compiler, with this source. */
bool folding_goes_by_expression(const program_source *source, const device_facts *facts);

/* False wherever it cannot tell. */
bool folding_is_harmless(const program_source *source, kernel_list kernels, folding_terms terms);

/* The same, worked out once for a loaded source. */
bool folding_is_harmless_once(const program_source *source, kernel_list kernels,
                              folding_terms terms);

/* For a kernel that is not harmless. A driver that knows the size of the work-groups knows the low
 * bits of an item's place, and that too can make a real known. */
typedef struct {
    bool has_reals;
    bool takes_low_bits; /* of anything, as in `& 1` or `% 4` */
} folding_risk;

folding_risk folding_risk_of(const program_source *source, const char *kernel);
