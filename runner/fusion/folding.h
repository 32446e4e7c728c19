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
