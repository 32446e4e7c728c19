/* A kernel stage made ready to launch. It has a kernel of its own, so a launch sets only the
 * arguments that have changed. */
#pragma once

#include "engine/variants.h"
#include "engine/wrapped.h"

typedef struct {
    const job_stage *stage;
    const loop_stage *described;
    const bound_kernel *bound;
    device_kernel *kernel;
    device_memory **pointers; /* by argument: what it was last set to */
    launch_range range;
    bool primed;               /* constant arguments, and the range, have been set once */
    const form_choice *choice; /* may give it another `local` */
    wrapped *wrapped;          /* launched in its place, or NULL */
    variant_guard *guard;      /* NULL where the driver may compile */
    variant_traits allowed;    /* the last that the guard has passed */
} launcher;

/* Builds the job's sources, and gives a launcher for each stage id; only kernel stages' are used.
 */
MUST_USE bool launchers_open(const engine_job *what, device *d, arena *a, launcher **out,
                             error *err);

/* `memory` is by buffer: what each name holds now. */
MUST_USE bool launcher_launch(launcher *l, device *d, device_memory *const *memory,
                              const expr_scope *scope, error *err);
