/* The forms in which a loop can run faster with the same bytes. Each is a file in forms/ and a row
 * of FORM_KINDS. */
#pragma once

#include "bind/binding.h"
#include "source/scan.h"

/* Every form: its constant, and its name. One that lacks its form_NAME does not link. */
#define FORM_KINDS(ROW)                                                                            \
    ROW(FORM_LOCAL, local)                                                                         \
    ROW(FORM_WRAPPER, wrapper)                                                                     \
    ROW(FORM_GROUP, group)                                                                         \
    ROW(FORM_ITEM, item)                                                                           \
    ROW(FORM_HALO, halo)                                                                           \
    ROW(FORM_AHEAD, ahead)

#define FORM_CONSTANT(constant, name) constant,
typedef enum { FORM_PLAIN, FORM_KINDS(FORM_CONSTANT) FORM_COUNT } form_kind;

#define FORM_LISTED(constant, name) " " #name
#define FORM_NAMES FORM_KINDS(FORM_LISTED) /* each after a space */

/* Holds no pointer and no padding. An "item" is one of the user's; the work-items of a generated
 * kernel each stand in for any number of them. */
typedef struct {
    form_kind kind;
    uint32_t stage;      /* the id of the one stage; 0 for a form that fuses */
    uint32_t width;      /* items along x for each work-item, where the form cuts rows */
    uint32_t edge;       /* items at each end of a row that are compiled apart from its inside */
    uint32_t depth;      /* the steps of a launch, where it is built for so many; or 0 */
    uint32_t carried;    /* steps through which an item's values stay in registers; or 0 */
    uint32_t is_steered; /* the device computes the loop's conditions: see steering/course.h */
    uint32_t local[3];   /* zeros leave it to the driver */
} form_shape;

/* Kernel stages of a loop that are tuned one by one, the largest first. */
#define FORM_MOST_STAGES 8
/* The most steps that a shape carries. */
#define FORM_MOST_CARRIED 8
/* Outputs whose frames a fused launch gathers by itself. */
#define FORM_MOST_GATHERED 8

/* What a job runs with: one form that fuses, or one form each for some of its stages. */
typedef struct {
    form_shape forms[FORM_MOST_STAGES];
    uint32_t count;
    uint32_t steps_per_work; /* fused steps that weigh as much in a batch as one launch */
    uint64_t step_ps;        /* as timed, in picoseconds */
} form_choice;

/* A job that is bound for a device. */
typedef struct {
    const job *job;
    const device_facts *device;
    const program_source *source;
    const program_binding *binding;
} form_subject;

typedef struct course course; /* steering/course.h */

/* The same, with what every form asks of it. */
typedef struct {
    const job *job;
    const device_facts *device;
    const program_binding *binding;
    const program_source *own_source; /* the job's */
    /* A generated kernel is of one program: that of the loop's largest kernel, or of one stage. */
    uint32_t program;
    const program_source *source;
    source_scan *scan;
    /* The stages that run at every step. A fused launch covers the steps between the others' turns.
     */
    const loop_stage **fused;
    uint32_t fused_count;
    const loop_stage *largest; /* of those, the kernel with the most items; NULL if none has any */
    const course *course;      /* NULL but in a survey for steering */
    arena *arena;
} form_survey;

form_survey form_survey_of(form_subject subject, arena *a);

/* For a form of this one kernel stage. */
form_survey form_survey_for(const form_survey *s, const loop_stage *stage);

typedef struct form_offers form_offers; /* candidates.h */
typedef struct generator generator;     /* generator.h */

/* `stage` is a kernel stage of the loop, or NULL for a form that fuses. */
typedef struct {
    const char *purpose; /* in `plan` */
    bool fuses;          /* a launch makes many steps of the whole loop, not one stage of one */
    bool is_one_group;   /* so it saves only launches, and it can copy buffers and frames */
    /* If it relies on a promise in the job file: what to say when that is false. A launch of one
     * step must not rely on it. */
    const char *false_promise;
    /* Why the form cannot be used, and what would allow it; NULL if it can. */
    const char *(*obstacle)(const form_survey *s, const loop_stage *stage);
    /* Offers the shapes that are worth a trial. Called only where there is no obstacle. */
    void (*offer)(const form_survey *s, const loop_stage *stage, form_offers *offers);
    /* Writes its kernel, and gives that one's range. NULL launches the user's own kernel, with the
     * shape's `local`. */
    launch_range (*generate)(generator *g);
} form_operations;

#define FORM_DECLARATION(constant, name) extern const form_operations form_##name;
FORM_KINDS(FORM_DECLARATION)

const form_operations *form_of(form_kind kind); /* not of FORM_PLAIN */
static inline bool form_fuses(form_kind kind) {
    return form_of(kind)->fuses;
}

const char *form_name(form_kind kind);
MUST_USE bool form_from_name(const char *name, form_kind *out);

/* Why no stage of the loop can take this form, and what would allow it; NULL if some can. */
const char *form_obstacle(const form_survey *s, form_kind kind);

/* Gives the range the `local` that is chosen for its stage, if there is one. Takes NULL. */
void form_choose_local(const form_choice *choice, const job_stage *stage, launch_range *range);

/* Equal for jobs of one source whose candidates, and the kernels generated for them, are equal. */
digest form_key(form_subject subject);

/* The items of a loop's kernel stage; 0 for any other, and where they change. */
uint64_t form_stage_items(const loop_stage *stage);

/* Whether generated kernels hide this kernel stage's integers, place and range from the compiler,
 * since they may reach a real: see folding.h. */
bool form_is_opaque(const form_survey *s, const loop_stage *stage);

/* Whether a launch of this form copies the output's frames by itself. */
bool form_gathers(form_kind kind, const job *j, uint32_t output);
bool form_could_gather(const job_output *output); /* if there were few enough */

/* Whether a fused launch passes the step for this argument. */
bool form_passes_step(const bound_argument *argument);

/* Whether the argument is an integer whose value is written into generated kernels that are not
 * opaque. */
bool form_bakes(const bound_argument *argument, int64_t *value);
