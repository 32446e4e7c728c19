/* How jobs side by side share one budget. Pure arithmetic. */
#pragma once

#include "supervisor/machine_limits.h"

/* What a job takes, or all of several; the supervisor's share is counted once, apart. */
typedef struct {
    uint64_t host_bytes;
    uint64_t device_bytes;
    uint64_t shared_bytes; /* the part of `device_bytes` that is in the machine's RAM */
    uint64_t disk_bytes;
} footprint;

footprint footprint_of(const plan *p, uint64_t supervisor_bytes);
footprint footprint_add(footprint a, footprint b);
uint64_t footprint_ram_bytes(footprint f);

/* Whether all of it is within the limits; if so, how far host memory could grow. */
MUST_USE bool share_fits(const machine_limits *limits, footprint all, uint64_t *spare_bytes);

/* The part of `spare_bytes` that a job of `own` may grow into. It leaves room for as many more
 * jobs like it as fit and have a place, and an equal part for each. */
uint64_t share_growth_bytes(uint64_t spare_bytes, footprint own, uint32_t other_free_places);
