/* Element types as a job file names them: OpenCL's way or NumPy's. */
#pragma once

#include "base/error.h"
#include "model/element.h"

/* "float4", "float32" or "float32x4". A name that means one thing in OpenCL and another in NumPy
 * is refused, with the plain spelling of each. */
MUST_USE bool type_from_name(const char *name, element_type *out, error *err);

bool type_name_is_ambiguous(const char *name);
