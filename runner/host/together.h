/* Shares short work among threads that end with it. */
#pragma once

#include "base/common.h"

/* Each may use this much stack, so all together stay well inside a plan's least headroom. */
#define TOGETHER_MOST_THREADS 8
#define TOGETHER_STACK_BYTES (256 * KIB)

typedef bool together_task(const void *context, uint64_t number);

/* Does the tasks from 0 up to `count`, in any order, on up to `threads` threads, the caller's
 * included; on fewer where the process has fewer processors, or can start no more. Gives false, and
 * may leave some undone, once one has failed. */
MUST_USE bool together_run(uint32_t threads, uint64_t count, together_task *task,
                           const void *context);
