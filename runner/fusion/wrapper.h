/* The kernel that is generated for FORM_WRAPPER, FORM_GROUP or FORM_ITEM. */
#pragma once

#include "fusion/form.h"

#define WRAPPER_KERNEL "clr_wrapper"

typedef enum {
    INPUT_BUFFER, /* the memory that the name has before the launch */
    INPUT_VALUE,
    INPUT_FIRST_STEP,  /* a long */
    INPUT_STEP_COUNT,  /* an int */
    INPUT_ZERO,        /* an int that the compiler does not know to be 0 */
    INPUT_BLOCK,       /* the staging block that frames go to */
    INPUT_FRAME_AT,    /* a ulong: the offset in that block of an output's next frame */
    INPUT_FRAME_AFTER, /* a long: how many of the launch's steps come before that frame */
} input_kind;

/* An argument of the generated kernel. */
typedef struct {
    input_kind kind;
    uint32_t index;              /* of the buffer or the output */
    bool constant;               /* a buffer's address space */
    const bound_argument *value; /* what it stands for */
} wrapper_input;

typedef struct {
    const char *source; /* a whole program; equal for stages that differ in buffers and reals */
    const wrapper_input *inputs;
    uint32_t input_count;
    launch_range range;
    uint64_t step_limit; /* the steps from here on do not fit an argument that takes `step` */
    uint64_t most_steps; /* in one launch */
} wrapper;

/* The form must be one of `form_candidates`. Calls no OpenCL. */
void wrapper_generate(const form_subject *subject, const form_shape *chosen, arena *a,
                      wrapper *out);

/* Whether the argument's value is written into generated kernels, and if so that value. Reals are
 * not, since a compiler rounds a product of constants that it would otherwise fuse into a sum. */
bool wrapper_bakes(const bound_argument *argument, int64_t *value);
