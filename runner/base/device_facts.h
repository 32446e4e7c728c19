/* What a device says of itself, and the shape of a launch. Neither holds a pointer. */
#pragma once

#include "base/common.h"

typedef enum { DEVICE_KIND_CPU, DEVICE_KIND_GPU, DEVICE_KIND_OTHER } device_kind;

typedef struct {
    uint32_t index; /* as `clrunner devices` lists it */
    device_kind kind;
    char name[128];
    char platform[128];
    char driver[192]; /* the platform's and the driver's versions */
    uint64_t memory_bytes;
    uint64_t largest_buffer_bytes;
    uint64_t local_memory_bytes;
    uint64_t constant_buffer_bytes;
    uint64_t alignment_bytes; /* of a sub-buffer's offset */
    uint64_t max_group_items;
    uint64_t max_group_extent[3];
    uint32_t compute_units;
    bool shares_host_memory;
    bool has_double;
    bool has_half;
    bool has_watchdog; /* a display's watchdog ends long launches */
} device_facts;

/* OpenCL's order, x first. Axes past `rank` have a `global` and `local` of 1. */
typedef struct {
    uint32_t rank;
    bool has_local; /* otherwise the driver chooses */
    uint64_t global[3];
    uint64_t local[3];
    uint64_t offset[3];
} launch_range;
