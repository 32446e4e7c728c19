/* One argument: whether what a job gives will do for what a kernel declares. */
#pragma once

#include "bind/bound_kernel.h"

/* "global const float *u", or "real dt". */
type_text argument_declaration(const declared_argument *declared);

/* A failure is at the place of what was given, and does not name the kernel. A constant value is
 * tried. */
MUST_USE bool argument_bind(const job *j, const declared_argument *declared,
                            const job_argument *given, const device_facts *facts, arena *a,
                            bound_argument *out, error *err);
