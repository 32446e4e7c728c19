/* What a compiler needs to see that neighbouring items of a row use neighbouring elements. Without
 * it LLVM loads them one by one, which costs ten times as much. */
#pragma once

#include "source/source.h"

/* The same program, for PoCL and for kernels that are specialised. Wrapping, as in
 * `(x + n - 1) % n`, and clamping become tests that the inside of a row is known to pass. Short
 * loops are unrolled. NULL if it has none of these, or is not understood. */
const char *subscripts_ease(const program_source *source, arena *a);

/* The name or number by which the kernel first divides an integer: over a flat range, most likely
 * the length of a row. NULL if there is none. */
const char *subscripts_first_divisor(const program_source *source, const char *kernel, arena *a);
