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

/* A file of /proc or /sys; "" if it cannot be read. */
char *kernel_file_read(const char *path, arena *a);

/* The number behind `key` at the start of a line; UINT64_MAX if there is none. */
uint64_t kernel_figure(const char *lines, const char *key);
