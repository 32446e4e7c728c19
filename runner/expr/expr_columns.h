/* Evaluates an `init` formula at many consecutive elements at once. What is the same for all of
 * them, as `sin(i0)` is along a row, is computed once. Takes under 128 KiB of stack. */
#pragma once

#include "expr/column.h"
#include "expr/expr.h"

/* Writes what `expr_eval_scalar` would for each of `count` elements, from 1 to COLUMN_LENGTH. False
 * where that would fail for one of them, and for a formula that nests very deeply. */
MUST_USE bool expr_eval_elements(const expr *e, const shape *s, uint64_t first_element,
                                 uint32_t count, scalar_type type, void *out, size_t stride_bytes);
