/* The memory and disk that the machine has to give. */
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

/* `root` stands before /proc and /sys: "" for this machine, a mock tree in tests. */
machine_memory machine_memory_read(const char *root, arena *a);

/* For a folder that may not exist yet; UINT64_MAX if it cannot be learnt. */
uint64_t machine_free_disk_bytes(const char *folder);
