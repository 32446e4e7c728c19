/* The ways in which a job launches its kernels, as far as a driver may compile for each: the
 * kernel, its `local`, whether it has an offset, and whether its grid is large. */
#pragma once

#include "engine/engine.h"

typedef struct {
    digest key;
    uint32_t stage;     /* one that launches it */
    launch_range range; /* as few work-items as keep it the same variant */
    bool is_guess;      /* the job's range changes, so this one may reach past the buffers */
} launch_variant;

typedef struct {
    launch_variant *items; /* distinct, in an order that depends on the keys alone */
    uint32_t count;
} variant_list;

/* Empty where the driver needs no launch in order to compile. */
variant_list variants_list(const engine_job *what, arena *a);

/* The scope of the first step, in which every element of a buffer reads as 1. */
expr_scope variants_scope(const job *j, arena *a);
