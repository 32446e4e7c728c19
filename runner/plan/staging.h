/* The elastic part of a layout: staging blocks, their regions, read blocks and the batch. */
#pragma once

#include "plan/footprint.h"

/* Shrink 0 is the size that runs fastest; each further one about halves it. */
#define STAGING_MOST_SHRINK 9

void staging_size(const plan_request *request, uint32_t shrink, arena *a, plan_layout *layout);

/* Each has read blocks of its own. */
uint64_t staging_read_stages(const job *j);

/* What each block keeps on the host beside it: vars' frames and listed steps. */
uint64_t staging_side_bytes(const job *j, const plan_layout *layout);
