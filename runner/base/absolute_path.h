#pragma once

#include "base/arena.h"

/* The path from the root, with no "." or ".." in it and no last slash. Links are not looked at. */
const char *path_absolute(arena *a, const char *path);
