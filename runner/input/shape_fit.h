/* Whether an array's values can fill a buffer without being misread. Axes may be split or joined,
 * as by NumPy's reshape, but rows may not be cut across: [4, 6] fills [24] or [4, 2, 3], and does
 * not fill [6, 4]. */
#pragma once

#include "input/input_format.h"

/* "float[4, 6]" or "structs[4, 6]": what the file holds, in this shape. */
type_text data_array_name(const data_description *found, const shape *s);

/* Fails unless both the file and the buffer hold structs, or neither does. */
MUST_USE bool data_fit_kind(const data_request *request, bool has_fields, error *err);

/* The elements of which the file must hold a multiple: the buffer's or, where the last piece may
 * be short and `counts_rows`, those of one place along its first axis. */
uint64_t data_least_piece(const data_request *request, bool counts_rows);

/* `lanes` is how many of the file's scalars make an element. */
MUST_USE bool data_fit(const data_request *request, const data_description *found, uint32_t lanes,
                       error *err);
