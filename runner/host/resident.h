/* What a process really holds in RAM and swap. Nothing here allocates. */
#pragma once

#include "base/common.h"

#include <sys/types.h>

typedef struct {
    uint64_t now_bytes;  /* resident and swapped */
    uint64_t peak_bytes; /* the most that was ever resident */
} resident_memory;

/* Pid 0 is this process. Zeros for a process that has gone. */
resident_memory resident_memory_of(pid_t pid);

/* This process's peak starts again from what it holds now. False if the system does not allow it.
 */
MUST_USE bool resident_forget_peak(void);
