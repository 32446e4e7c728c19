/* Where this program lies, with no link in the way. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

MUST_USE bool own_path(arena *a, const char **path, error *err);
