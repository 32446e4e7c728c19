/* Views of a buffer, and the extracts that are made of them. */
#pragma once

#include "job/job.h"

/* All of a buffer. A vector's lanes are the last axis; `with_padding` gives a three-vector four. */
view view_of_buffer(const job_buffer *b, bool with_padding);

/* One field of each of a buffer's structs, in that field's scalars. An array and lanes are axes. */
view view_of_field(const job_buffer *b, const struct_field *field);

/* A view of a buffer of structs has the first word of each. This adds the others, as a last axis.
 */
view view_with_words(view structs, const job_buffer *b);

/* An array of this shape, with nothing between its scalars. */
view view_packed(const shape *s);

/* Reduces along the axes whose bits are set, and keeps the others. Fails, with no place, where the
 * reduction of nothing has no value. */
MUST_USE bool extract_reduction(const view *of, uint32_t axes, reduce_op op, scalar_type source,
                                scalar_type result, extract *out, error *err);
