/* A generated kernel, built and ready to launch. */
#pragma once

#include "fusion/generator.h"

/* A form with a depth gains only by launches of that many steps, which may outlast a batch. */
#define LONGEST_DEEP_LAUNCH_NS (300 * MILLISECOND_NS)

typedef struct wrapped {
    form_shape form;
    generated_program program;
    device_kernel *kernel;
    bool primed;             /* constant values have been set */
    struct wrapped *partner; /* the program's second kernel, or NULL */
    struct wrapped *next;
} wrapped;

/* Where a fused launch puts an output's frames. */
typedef struct {
    uint64_t offset_bytes;
    uint64_t after_steps; /* INT64_MAX for no frame */
    void *host;           /* for a var */
} gathering;

typedef struct {
    device_memory *const *memory; /* by buffer */
    const expr_scope *scope;
    uint32_t steps; /* 1 unless the form fuses. With 0 the kernel touches no memory. */
    device_memory *block, *words, *workspace;
    const gathering *frames;       /* by output */
    device_memory *const *windows; /* likewise */
} wrapped_order;

/* Finds the form in the list, or builds it and adds it there. NULL for a form that generates no
 * kernel. */
MUST_USE bool wrapped_open(wrapped **list, const form_subject *subject, const form_shape *chosen,
                           device *d, arena *a, wrapped **out, error *err);

/* Allocates nothing. */
MUST_USE bool wrapped_launch(wrapped *w, device *d, const wrapped_order *order, error *err);

/* Launches it for no steps, so that the driver compiles what it has left until then. */
MUST_USE bool wrapped_warm(wrapped *w, device *d, arena *a, error *err);
