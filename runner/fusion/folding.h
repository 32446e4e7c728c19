/* Whether constants may be written into a generated kernel. A compiler fuses `a * b + c` into one
 * rounding, unless it knows a and b: then it rounds their product first. An integer that was an
 * argument and is now a constant can so change a result, in a branch that no trial took, if it is
 * ever converted to a real. */
#pragma once

#include "device/device.h"

/* True unless the source's casts, and then the compiler, show that it converts no variable integer
 * to a real. It asks the compiler through a build that fails, so it belongs in a builder. */
bool folding_may_reach_reals(const char *source, const char *options, device *d);
