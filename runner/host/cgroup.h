/* This process's memory limits under cgroup v1 and v2, as the kernel's text files give them. */
#pragma once

#include "base/arena.h"

/* UINT64_MAX and NULL where nothing limits it. Paths leave out the root. */
typedef struct {
    uint64_t limit_bytes;
    const char *limit_file;
    uint64_t free_bytes;
    const char *free_folder;
} cgroup_memory;

cgroup_memory cgroup_memory_read(const char *root, arena *a);
