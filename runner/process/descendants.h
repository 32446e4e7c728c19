/* The programs that a process has started, such as a driver's linker, and theirs in turn. */
#pragma once

#include "base/common.h"

/* What they hold now, resident and swapped. */
uint64_t descendants_bytes(long pid);
