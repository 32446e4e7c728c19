/* Words for a shell, and the program's own path. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* One word on one line, which bash and zsh read back as these very bytes. */
const char *shell_quote(const char *string, arena *a);

MUST_USE bool own_path(arena *a, const char **path, error *err);
