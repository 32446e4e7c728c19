/* The text files under /proc and /sys. */
#pragma once

#include "base/arena.h"

/* "" if it cannot be read. */
char *system_file_read(const char *path, arena *a);

/* The number behind `key` at the start of a line; UINT64_MAX if there is none. */
uint64_t system_file_figure(const char *lines, const char *key);
