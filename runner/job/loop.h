/* The one description of a job's stages: what each reads and writes, its range, and when it runs.
 * Planning, fusion, the warm-up and the engine read this, and not a stage's own keys. */
#pragma once

#include "job/job.h"
#include "model/device_facts.h"

typedef struct {
    uint32_t buffer;
    uint32_t use; /* BUFFER_* bits */
} buffer_access;

/* From `first` up to `end`, in stage ids; empty where they are equal. */
typedef struct {
    uint32_t first, end;
} stage_span;

typedef struct {
    const job_stage *stage;

    const buffer_access *buffers; /* each buffer once */
    uint32_t buffer_count;
    uint32_t uses; /* the EXPR_USES_* bits of its expressions, `when` included */

    bool launches;      /* a kernel of the user's */
    bool has_range;     /* which is the same at every launch, and not empty */
    launch_range range; /* with the `local` of a plain launch */

    bool every_step; /* it is in the loop, outside any `repeat`, and has no `every` */
    stage_span
        span; /* itself; or all of the outermost `repeat` around it, which comes back to it */
} loop_stage;

/* What binding a kernel stage has found out. */
typedef struct {
    const job_argument *arguments; /* all that the kernel takes, those found by name too */
    uint32_t argument_count;
    bool has_range;
    launch_range range;
} loop_launch;

/* Both are by stage id. Before the job is bound `launches` is NULL: no range is known then, and a
 * kernel that finds arguments by name is taken to read and write every buffer. */
const loop_stage *loop_describe(const job *j, const loop_launch *launches, arena *a);
