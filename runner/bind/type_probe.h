/* What a typedef or a struct really is. Drivers give only its name, and accept a value of any size
 * for it, so a kernel that is appended to the source asks the compiler. */
#pragma once

#include "bind/probe.h"
#include "bind/signature.h"

/* Sets `is_struct`, `type`, `size_bytes` and `layout` of each argument of such a type. With none,
 * builds nothing. A type that the compiler cannot be asked about stays a struct of size 0. */
MUST_USE bool type_probe_run(const prober *p, program_signatures *signatures, error *err);
