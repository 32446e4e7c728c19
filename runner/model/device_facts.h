/* What a device says of itself, and the shape of a launch. Neither holds a pointer. */
#pragma once

#include "base/common.h"

#include <string.h>

typedef enum { DEVICE_KIND_CPU, DEVICE_KIND_GPU, DEVICE_KIND_OTHER } device_kind;

typedef struct {
    uint32_t index; /* as `clrunner devices` lists it */
    device_kind kind;
    char name[128];
    char board[128]; /* the name on the box, where `name` is a chip's such as gfx90a; or "" */
    char platform[128];
    char driver[192];     /* the platform's and the driver's versions */
    char uuid[40];        /* in lower case, 8-4-4-4-12; "" if the driver does not say */
    char pci_address[24]; /* as sysfs spells it, 0000:c1:00.0; "" likewise */
    uint64_t memory_bytes;
    uint64_t largest_buffer_bytes;
    uint64_t local_memory_bytes;
    uint64_t constant_buffer_bytes;
    uint64_t max_constant_arguments; /* this and the next are 0 where no kernel is held to them */
    uint64_t max_argument_bytes;     /* of all a kernel's arguments together */
    uint64_t alignment_bytes;        /* of a sub-buffer's offset */
    uint64_t max_group_items;
    uint64_t max_group_extent[3];
    uint64_t max_required_group_items; /* AMD's, for reqd_work_group_size; elsewhere 0 */
    uint64_t max_global_extent;        /* AMD's, along each axis; elsewhere 0 */
    uint64_t max_image_extent[2][3];   /* by rank from 2; x first */
    uint64_t max_read_images, max_written_images, max_samplers; /* among a kernel's arguments */
    uint32_t platform_index; /* two copies of one driver are two platforms */
    uint32_t compute_units;
    uint32_t address_bits;
    bool shares_host_memory;
    bool has_double;
    bool has_half;
    bool has_images;
    bool has_watchdog;  /* a display's watchdog ends long launches */
    bool spins_to_wait; /* the driver's blocking calls keep a core busy */
} device_facts;

/* Mesa's llvmpipe ends a work-item's loops, with no error, after this many turns of all of them
 * together. 0 on any other device. */
static inline uint32_t device_most_loop_turns(const device_facts *facts) {
    return strstr(facts->name, "llvmpipe") != NULL ? 65535 : 0;
}

static inline bool device_is_pocl(const device_facts *facts) {
    return strcmp(facts->platform, "Portable Computing Language") == 0;
}

/* By PoCL's name for the device. It is only a hint about speed. */
static inline bool device_has_avx512(const device_facts *facts) {
    return strstr(facts->name, "avx512") != NULL;
}

/* Whether our kernels give each work-item a long loop, as suits a CPU, or an element or two. */
static inline bool device_takes_long_loops(const device_facts *facts) {
    return facts->kind == DEVICE_KIND_CPU && device_most_loop_turns(facts) == 0;
}

/* OpenCL's order, x first. Axes past `rank` have a `global` and `local` of 1. */
typedef struct {
    uint32_t rank;
    bool has_local; /* otherwise the driver chooses */
    uint64_t global[3];
    uint64_t local[3];
    uint64_t offset[3];
} launch_range;
