/* Whether a compiler may be told a kernel's integers. It fuses `a * b + c` into one rounding,
 * unless it knows a and b: then it rounds their product first. An integer can make a real known
 * through a conversion, a table, a branch or a store, so this does not look for such ways. It
 * accepts only code in which there can be none:
 *
 * 1. No expression holds both a real and an integer that is not a literal, apart from subscripts.
 * 2. Whatever is assigned to a real is arithmetic on at least one real variable or buffer, so no
 *    variable is ever known. A buffer that the kernel never reads may be given a literal.
 * 3. Helpers take and give integers only.
 * 4. Each name is declared in its function with a built-in type, or is a macro for a number, or one
 *    of a few built-in functions. */
#pragma once

#include "source/scan.h"
#include "source/source.h"

/* False wherever it cannot tell. Takes time in proportion to the source. */
bool folding_is_harmless(const source_scan *scan, const program_source *source, const char *kernel);

/* For a kernel that is not harmless. A driver that knows the size of the work-groups knows the low
 * bits of an item's place, and that too can make a real known. */
typedef struct {
    bool has_reals;
    bool takes_low_bits; /* of anything, as in `& 1` or `% 4` */
} folding_risk;

folding_risk folding_risk_of(const program_source *source, const char *kernel);
