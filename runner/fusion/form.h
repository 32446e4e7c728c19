/* The forms in which a loop can run faster with the same bytes: which of them a job qualifies
 * for, and the shapes of each that are worth a trial. Calls no OpenCL. */
#pragma once

#include "bind/binding.h"
#include "source/scan.h"

typedef enum {
    FORM_PLAIN,
    FORM_LOCAL,   /* one stage, with another `local` */
    FORM_WRAPPER, /* one stage, called with its integers baked in and its buffers `restrict` */
    FORM_GROUP,   /* many steps a launch, in one work-group */
    FORM_ITEM,    /* many steps a launch, for each work-item */
    FORM_COUNT,
} form_kind;

/* Holds no pointer and no padding. An "item" is one of the user's; the work-items of a generated
 * kernel each stand in for any number of them. */
typedef struct {
    form_kind kind;
    uint32_t stage;    /* the id of the one stage; 0 for a form that fuses */
    uint32_t width;    /* items along x for each work-item; FORM_GROUP: whole rows, so unused */
    uint32_t edge;     /* items at each end of a row that are compiled apart from its inside */
    uint32_t depth;    /* FORM_ITEM: steps that an item takes before its neighbour's turn */
    uint32_t opaque;   /* 1 hides the values of integers from the compiler: see folding.h */
    uint32_t local[3]; /* zeros leave it to the driver */
} form_shape;

/* Kernel stages of a loop that are tuned one by one, the largest first. */
#define FORM_MOST_STAGES 8
#define FORM_MOST_CANDIDATES 64
/* Outputs whose frames a fused launch gathers by itself. */
#define FORM_MOST_GATHERED 8

/* What a job runs with: one form that fuses, or one form each for some of its stages. */
typedef struct {
    form_shape forms[FORM_MOST_STAGES];
    uint32_t count;
    uint32_t steps_per_work; /* fused steps that weigh as much in a batch as one launch */
    uint64_t step_ps;        /* as timed, in picoseconds */
} form_choice;

/* Gives the range the `local` that is chosen for its stage, if there is one. Takes NULL. */
void form_choose_local(const form_choice *choice, const job_stage *stage, launch_range *range);

/* A job that is bound for a device. */
typedef struct {
    const job *job;
    const device_facts *device;
    const program_source *source;
    const program_binding *binding;
} form_subject;

const char *form_name(form_kind kind); /* "local", "wrapper", "group", "item" */
MUST_USE bool form_from_name(const char *name, form_kind *out);

static inline bool form_fuses(form_kind kind) {
    return kind == FORM_GROUP || kind == FORM_ITEM;
}

/* A stage with `every` stays outside fused launches, which cover the steps between its turns. */
static inline bool form_fuses_stage(const job_stage *stage) {
    return stage->every == 1;
}

/* Whether FORM_GROUP copies this output's frames inside its launch. */
bool form_gathers(const job *j, uint32_t output);

/* Whether a fused launch passes the step for this argument. */
bool form_passes_step(const bound_argument *argument);

/* The range of a kernel stage; false unless it is constant and has items. */
MUST_USE bool form_range(const form_subject *subject, const job_stage *stage, launch_range *out);

/* Why no stage of the loop can take this form, and what would allow it; NULL if some can. */
const char *form_obstacle(const form_subject *subject, const source_scan *scan, form_kind kind,
                          arena *a);

/* The same for one kernel stage, and FORM_LOCAL or FORM_WRAPPER. */
const char *form_stage_obstacle(const form_subject *subject, const source_scan *scan,
                                const job_stage *stage, form_kind kind, arena *a);

/* The most promising first. Returns how many. */
uint32_t form_candidates(const form_subject *subject, const source_scan *scan, arena *a,
                         form_shape out[FORM_MOST_CANDIDATES]);
