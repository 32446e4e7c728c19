/* A job's own share of its identity. Stored results are resumed by it, so its parts never change
 * from one version to the next: a new key adds to a part only where it is used.
 *
 * It is blind to paths, to the budget, the device, checkpoints, fusion and `steps`, to the written
 * order of params, vars, buffers and outputs, and to how an expression is spelt. The caller adds
 * the parts that need other files: the kernel source, and the contents of each input. */
#pragma once

#include "job/job.h"
#include "model/identity.h"

/* Whether the kernel source has this name in it, so that an argument may be bound by it. */
typedef struct {
    bool (*mentions)(const void *context, const char *name);
    const void *context;
} source_names;

/* Appends `param "alpha"`, `var "t"`, `buffer "u"`, `define "BLOCK"`, `compiler options`,
 * `loop stage 2`, `output "u"` and their like. A param that only `steps` uses has no part. */
void job_identity_add(const job *j, const source_names *source, arena *a, identity *parts);
