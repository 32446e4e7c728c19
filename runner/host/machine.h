/* The memory that the machine has to give, also under cgroup v1 and v2. */
#pragma once

#include "base/arena.h"

/* UINT64_MAX stands for no limit, or none that can be read. */
typedef struct {
    uint64_t ram_bytes;
    uint64_t available_bytes; /* RAM that can be had without swapping */
    uint64_t cgroup_bytes;    /* the lowest limit of this process's cgroup and its ancestors */
    const char *cgroup_file;  /* which set it, or NULL */
    /* The least that a limited cgroup has left; page cache counts as free. */
    uint64_t cgroup_free_bytes;
    const char *cgroup_free_folder;
} machine_memory;

#define MACHINE_WITHOUT_LIMITS                                                                     \
    ((machine_memory){UINT64_MAX, UINT64_MAX, UINT64_MAX, NULL, UINT64_MAX, NULL})

/* `root` stands before /proc and /sys: "" for this machine, a mock tree in tests. */
machine_memory machine_memory_read(const char *root, arena *a);
