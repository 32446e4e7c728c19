/* A kernel stage's `global`, `local` and `offset` as numbers. Calls no OpenCL, allocates nothing.
 */
#pragma once

#include "bind/bound_kernel.h"

/* Evaluates the stage's ranges, checks them against the kernel and the device, and chooses `local`
 * where the stage gives none. Past the device's limits is ERROR_REFUSED. */
MUST_USE bool range_evaluate(const job_stage *stage, const bound_kernel *kernel,
                             const device_facts *facts, const expr_scope *scope, launch_range *out,
                             error *err);

/* For a range that changes while the job runs: holds the axes that do not to the device's limits.
 */
MUST_USE bool range_check_constants(const job_kernel *given, const bound_kernel *kernel,
                                    const device_facts *facts, error *err);

/* The EXPR_USES_* bits of a stage's `global`, `local` or `offset`. */
uint32_t range_part_uses(const expr *const part[3]);

/* The same for all three; 0 if the range is constant. */
uint32_t range_uses(const job_kernel *given);

/* A range with a zero in it is not launched. */
bool range_is_empty(const launch_range *range);

uint64_t range_item_count(const launch_range *range);

/* The most work-items that we may put in a group of this kernel, by its registers and its private
 * memory. */
uint64_t range_group_limit(const bound_kernel *kernel, const device_facts *facts);

/* Sets the `local` that the runner chooses for `range->global`. For a kernel that observes its
 * group the rule looks at nothing but the range and the group limits. */
void range_choose_local(const job_kernel *given, const bound_kernel *kernel,
                        const device_facts *facts, launch_range *range);

/* Sets the largest `local` of up to `items` that divides `range->global`, whole rows first. */
void range_fill_group(launch_range *range, const bound_kernel *kernel, const device_facts *facts,
                      uint64_t items);

/* A driver may compile anew for each `local`, so a `global` that changes while the job runs gets
 * one of these few widths along x: the first that divides it. */
#define RANGE_CHANGING_WIDTHS                                                                      \
    { 64, 8, 1 }

/* PoCL compiles apart for grids with an axis at least this long. */
#define RANGE_LARGE_GRID_ITEMS UINT64_C(65535)

/* A launch that a driver compiles alike: on a CPU, over as few work-groups as will do. */
launch_range range_least_of_variant(launch_range range, const device_facts *facts);
