/* Tells from a compiler's errors that a source needs `double` or `half` on a device without it.
 * Only the compiler knows which code is live, so a source that builds is never questioned. */
#pragma once

#include "model/device_facts.h"
#include "source/lexer.h"

/* The type that this error is for want of, or NULL. `culprit` is the token that it points at. */
const char *missing_type_in(const char *words, token culprit, const device_facts *facts);
