/* Kernels as straight code on scalars, which a compiler can vectorise across items. LLVM does not
 * do that to a loop that has a vector in it, and makes one of a struct that is passed by value. */
#pragma once

#include "fusion/folding.h"

/* More would take long to compile. */
#define STRAIGHT_MOST_OPERATIONS 320

typedef struct {
    const char *source;  /* a whole program, with the same operations on the same values */
    uint64_t operations; /* of all the kernels for one item, roughly */
} straight_code;

/* Vector arithmetic, loads and stores are written out lane by lane, with the same operators in one
 * expression, so that the same products are fused. The kernels must be harmless by expression: a
 * lane may be known where its vector is not. False where the result could not be vectorised, is too
 * long, or has a vector product of constants. */
bool straighten(const program_source *source, kernel_list kernels, arena *a, straight_code *out);

/* With `may_pad` it also takes stores of three-vectors, and zeroes their padding. */
bool straighten_padded(const program_source *source, kernel_list kernels, bool may_pad, arena *a,
                       straight_code *out);
