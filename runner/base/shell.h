/* Words for a shell. */
#pragma once

#include "base/arena.h"

/* One word on one line, which bash and zsh read back as these very bytes. */
const char *shell_quote(const char *string, arena *a);
