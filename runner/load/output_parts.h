/* The keys of an output that are read in files of their own. */
#pragma once

#include "load/resolver.h"

/* An output cannot use scratch, nor can an expression of one. The node may be NULL. */
MUST_USE bool output_refuse_scratch(resolver *r, uint32_t buffer, source_place place);
MUST_USE bool output_read_expression(resolver *r, const node *n, const expr **out);

/* `points`, if it is given: narrows `how`, which is of the whole buffer or field. */
MUST_USE bool resolve_points(resolver *r, const fields *f, job_output *out);

/* Sets all that tells what the frames hold, and the format. */
MUST_USE bool resolve_columns(resolver *r, const fields *f, job_output *out);

/* `over`, if it is given, for an output whose frame and schedule are known. */
MUST_USE bool resolve_window(resolver *r, const fields *f, job_output *out);
