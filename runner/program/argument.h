/* One argument: whether what a job gives will do for what a kernel declares. */
#pragma once

#include "program/binding.h"

/* "global const float *u", or "real dt". */
type_text argument_declaration(const declared_argument *declared);

/* A failure is at the place of what was given, and does not name the kernel. A constant is tried,
 * and local memory is bounded by `local_room_bytes`. */
MUST_USE bool argument_bind(const job *j, const declared_argument *declared,
                            const job_argument *given, const device_facts *facts,
                            uint64_t local_room_bytes, arena *a, bound_argument *out, error *err);
