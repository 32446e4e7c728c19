/* The ways in which a job launches its kernels, as far as a driver may compile for each: the
 * kernel, its `local`, whether it has an offset, and whether its grid is large. */
#pragma once

#include "engine/engine.h"

/* It has no padding. Where the driver chooses `local`, only the very range is the same variant. */
typedef struct {
    uint64_t extent[3];
    uint32_t has_local;
    uint16_t has_offset, is_large;
} variant_traits;

variant_traits variant_traits_of(const launch_range *range);

typedef struct {
    digest key;
    uint32_t generality;
    uint32_t stage;     /* one that launches it */
    launch_range range; /* as few work-items as keep it the same variant */
    bool is_guess;      /* the job's range changes, so this one may reach past the buffers */
} launch_variant;

typedef struct {
    launch_variant *items; /* distinct, in an order that depends on the keys alone */
    uint32_t count;
} variant_list;

/* What the first step launches, what a dry run shows of later steps, and what workers have met.
 * Empty where the driver needs no launch in order to compile. */
variant_list variants_list(const engine_job *what, arena *a);

/* Keeps a worker from a launch for which the driver would compile. */
typedef struct {
    variant_list compiled;
    bool has_met;
    stage_launch met;
} variant_guard;

/* NULL where the driver compiles at no launch. */
variant_guard *variant_guard_open(const engine_job *what, arena *a);

/* Fails, and notes the launch, unless a builder has compiled it. Allocates nothing. */
MUST_USE bool variant_guard_check(variant_guard *guard, const job_stage *stage,
                                  const launch_range *range, error *err);
