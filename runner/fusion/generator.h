/* The program that is generated for a form: the rewritten source, and three kinds of function.
 *   clr_call_N   calls one stage's kernel for one item;
 *   clr_row_N    does so along a piece of a row;
 *   clr_wrapper  hands out rows and counts the steps. The form writes this one.
 * A swap exchanges pointers on the device, so a launch may end at any step. */
#pragma once

#include "base/text.h"
#include "fusion/form.h"

#define GENERATED_KERNEL "clr_wrapper"
#define GENERATED_PARTNER "clr_partner" /* a second one, with the same arguments */

typedef enum {
    INPUT_BUFFER, /* the memory that the name has before the launch */
    INPUT_VALUE,
    INPUT_FIRST_STEP,  /* a long */
    INPUT_STEP_COUNT,  /* an int */
    INPUT_PASS,        /* a long, from 0: see `passes` */
    INPUT_ZERO,        /* a long that the compiler does not know to be 0 */
    INPUT_BLOCK,       /* the staging block that frames go to */
    INPUT_FRAME_AT,    /* a ulong: the offset in that block of an output's next frame */
    INPUT_FRAME_AFTER, /* a long: how many of the launch's steps come before that frame */
    INPUT_LOCAL,       /* the local memory of teams; `index` is its size in bytes */
    INPUT_WORDS,       /* of a steered loop */
    INPUT_WORKSPACE,   /* of reductions */
    INPUT_WINDOW,      /* of an output with `over` */
    INPUT_COMPUTED,    /* a value that a steered loop computes, so the host passes zeros */
} input_kind;

/* An argument of the generated kernel. */
typedef struct {
    input_kind kind;
    uint32_t index;              /* of the buffer or the output */
    bool constant;               /* a buffer's address space */
    const bound_argument *value; /* what it stands for */
} generated_input;

/* How often the kernel is launched to make its steps, with only INPUT_PASS changing. */
typedef struct {
    uint32_t for_one_step, for_more;
} pass_counts;

typedef struct {
    const char *source; /* a whole program; equal for stages that differ in buffers and reals */
    const char *options;
    const generated_input *inputs;
    uint32_t input_count;
    launch_range range;
    uint64_t step_limit;  /* the steps from here on do not fit an argument that takes `step` */
    uint64_t most_steps;  /* in one launch; for a steered loop, the most fuel */
    uint32_t large_tasks; /* of a steered loop. With any, there is a partner. */
    launch_range partner_range;
    pass_counts passes;
} generated_program;

/* The shape must be one of `form_candidates`. */
generated_program generate_program(form_subject subject, const form_shape *chosen, arena *a);

/* For a form's `generate` -------------------------------------------------------------------- */

struct generator {
    const form_survey *survey;
    const form_shape *shape;
    const loop_stage *const *stages; /* those that a launch runs; N counts in these */
    uint32_t stage_count;
    bool *opaque; /* by N */
    generated_input *inputs;
    uint32_t input_count;
    uint64_t step_limit;
    uint64_t rows; /* that a work-item takes in a step, at most */
    pass_counts passes;
    const char *source; /* what a form puts in place of the job's own; or NULL */
    uint32_t large_tasks;
    launch_range partner_range;
    bool has_wide_rows; /* their insides get `generate_wide_pragma` */
    text out;
};

/* The position of this input, which is added if it is new. Its name is clr_ and that number. */
uint32_t generate_input(generator *g, input_kind kind, uint32_t index);
uint32_t generate_computed_input(generator *g, const bound_argument *argument);

/* clr_row_N, which calls clr_call_N for `width` items. The last piece takes what is left over. */
void generate_row(generator *g, uint32_t n, const launch_range *items, uint32_t width);

/* Before a loop over items, so that a turn takes whole cache lines. Left alone, the compiler would
 * take half of one, with AVX-512 too; and where many arrays compete for one set of the cache, the
 * line would be gone before its second half is used. */
void generate_wide_pragma(generator *g);

/* The kernel's head; a closing brace is due. */
void generate_kernel_head(generator *g);

/* Statements of the kernel. */
void generate_own_row(generator *g, uint32_t n);   /* the piece that has the work-item's ids */
void generate_team_call(generator *g, uint32_t n); /* for the work-item's own item */
void generate_swap(generator *g, const index_list *swap);
void generate_step_end(generator *g);
/* Due after each kernel in a launch of several. The compiler then cannot carry a stored value over
 * to the next, as a constant or as a product to fuse into a sum. */
void generate_kernel_end(generator *g);

/* The range in which each work-item has a piece of the shape's width. */
launch_range generate_piece_range(const generator *g, const launch_range *items);
