/* Variables that outlive a launch: those at program scope, and `static` ones in functions. They are
 * state that the host cannot reach. Every branch of an #if is read, and no macro is expanded. */
#pragma once

#include "base/arena.h"

/* The name of one that the source may change, or NULL. `options` are the compiler's. */
const char *program_variable_find(const char *source, const char *options, arena *a);
