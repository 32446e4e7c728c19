/* Device memory that a kind of stage takes for itself, as the plan lists it. */
#pragma once

#include "base/common.h"

typedef struct {
    const char *name;
    const char *note;
    uint64_t bytes; /* of one allocation; 0 for none */
    bool is_mapped; /* once, before step 0, for which a discrete GPU's driver takes as much RAM */
} stage_space;

typedef struct {
    const stage_space *items;
    uint32_t count;
} stage_space_list;
