/* The stages scan, sort and histogram. Their kernels are a program of their own, whose text holds
 * no size. No result depends on the device's shape, its cores or the order of its atomics. */
#pragma once

#include "base/hash.h"
#include "device/device.h"
#include "job/job.h"
#include "model/stage_space.h"

typedef struct arrays arrays;

/* What `arrays_allocate` will take. */
stage_space_list arrays_workspaces(const job *j, const device_facts *facts, arena *a);

/* `key`, changed alike for jobs that build the same kernels, and as it is for one that has none. */
digest arrays_add_key(digest key, const job *j, const device_facts *facts);

/* Refuses a job with a stage that the device cannot do. */
MUST_USE bool arrays_check(const job *j, const device_facts *facts, error *err);

/* Builds what the job's stages need, which may be nothing. */
MUST_USE bool arrays_open(const job *j, device *d, arena *a, arrays **out, error *err);

/* Launches every variant once, on small memory of its own. */
MUST_USE bool arrays_warm(arrays *all, error *err);

MUST_USE bool arrays_allocate(arrays *all, error *err);

/* Each enqueues a stage, and allocates nothing. `memory` is by buffer. */
typedef bool array_stage(arrays *all, const job_stage *stage, device_memory *const *memory,
                         error *err);
MUST_USE array_stage arrays_scan, arrays_sort, arrays_histogram;
