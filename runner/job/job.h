/* One job, or one point of a sweep: checked, resolved and immutable. Everything that can be known
 * without the kernels' signatures holds already, so the layers above do not check it again.
 * Buffers, vars and outputs are in written order, and are named by their index. */
#pragma once

#include "base/arena.h"
#include "job/stage.h"
#include "model/output_spec.h"

/* Budgets ------------------------------------------------------------------------------------ */

typedef enum {
    BUDGET_TOTAL,
    BUDGET_DEVICE,
    BUDGET_HOST,
    BUDGET_DISK,
    BUDGET_BUILD,
    BUDGET_PART_COUNT,
} budget_part;

typedef struct {
    uint64_t bytes;
    const char *origin; /* "jobs.yaml:1" or "--budget"; NULL where this part is not given */
} budget_cap;

typedef struct {
    budget_cap parts[BUDGET_PART_COUNT];
} budget;

/* Buffers ------------------------------------------------------------------------------------ */

typedef enum {
    START_ZEROS,
    START_FILL,
    START_VALUES,
    START_INIT,
    START_FILE,
    START_RANDOM,
    START_SCRATCH,
} buffer_start;

typedef enum {
    IMAGE_NONE,
    IMAGE_AS_USED, /* its kernels' calls decide between the next two */
    IMAGE_NORMALIZED,
    IMAGE_INTEGER,
} image_kind;

typedef struct {
    bool normal; /* otherwise uniform */
    number a, b; /* low and high, or mean and standard deviation */
    uint64_t seed;
} job_random;

typedef struct {
    const char *name;
    source_place place;
    element_type type;
    shape shape;
    uint64_t count; /* elements; may be 0 */
    uint64_t bytes; /* on the device */
    buffer_start start;
    const void *data;            /* in the device's layout: FILL, one element; VALUES, all */
    const expr *const *formulas; /* INIT: one for each scalar */
    job_input input;             /* FILE */
    job_random random;           /* RANDOM */
    image_kind image;
    bool is_complex;
    array_meaning meaning;
} job_buffer;

static inline bool buffers_have_one_type(const job_buffer *a, const job_buffer *b) {
    return element_equal(a->type, b->type);
}

/* Those at one place along the first axis of a buffer that has elements. */
static inline uint64_t buffer_row_elements(const job_buffer *b) {
    return b->count / (b->shape.rank > 0 ? b->shape.extent[0] : 1);
}

/* A param, or a var with its first value. */
typedef struct {
    const char *name;
    number value;
    const char *text; /* of a param that is text, and then has no value; otherwise NULL */
} job_value;

/* Outputs ------------------------------------------------------------------------------------ */

/* Samples fall after steps `from`, `from + every`, and so on. */
typedef struct {
    reduce_op op; /* REDUCE_NONE for an output without `over` */
    uint64_t every, from;
} job_window;

typedef struct job_columns job_columns;

typedef struct {
    output_spec spec; /* what the files look like */
    source_place place;
    /* It has one of these three. The others are NO_INDEX, or NULL. */
    uint32_t buffer;
    uint32_t var; /* whose frames are a long or a double */
    const job_columns *columns;
    extract how;               /* for a buffer: a frame, or with `over` a sample */
    const struct_field *field; /* of a buffer of structs; NULL for them whole */
    job_window over;
    const uint64_t *points; /* or NULL: the indices of each, counted from 0 */
    uint32_t point_rank;
    const uint64_t *at; /* ascending and distinct; frames fall on these or on the spec's `every` */
    uint32_t at_count;
    const expr *when; /* must hold too; alone, it is tried after every step */
    bool last;
    const char *slice;      /* as written; NULL where not given */
    uint64_t missed_frames; /* that were due while the results did not have this output */
} job_output;

/* The first step at or after `step` for which `every`, `from` and `at` ask for a frame, `when`
 * aside; UINT64_MAX if there is none. With `when` alone, every step above 0 is asked for. */
uint64_t output_next_frame(const job_output *output, uint64_t step);

/* The first step that may have a frame in a job that starts from a stored state of `step`. That
 * step's own frames are the parent's, unless `at` names it. */
uint64_t output_first_step(const job_output *output, uint64_t step);

/* How many steps before `step` are asked for a frame. */
uint64_t output_frames_before(const job_output *output, uint64_t step);

/* How many frames the results hold at most after `steps` steps; 1 for a single array. */
uint64_t output_frame_bound(const job_output *output, uint64_t steps);

/* The job ------------------------------------------------------------------------------------ */

typedef struct {
    const char *path; /* usable from the working folder; NULL for `code` */
    const char *code;
    source_place place; /* of the path, or of the code's first line */
} job_source;

typedef struct {
    const char *name;
    const char *text; /* as OpenCL C */
} job_define;

/* A source that is compiled apart from the job's own. The fields mean what the job's do. */
typedef struct {
    const char *name;
    source_place place;
    const job_source *sources;
    uint32_t source_count;
    const char *const *include_folders; /* its own, then the job's */
    uint32_t include_folder_count;
    const job_define *defines;
    uint32_t define_count;
    const char *options;
} job_program;

typedef enum {
    CHECKPOINT_AUTO,
    CHECKPOINT_BY_TIME,
    CHECKPOINT_BY_STEPS,
    CHECKPOINT_OFF,
} checkpoint_mode;

#define CHECKPOINTS_ALL UINT64_MAX

/* The stored state with which a job begins, in place of first contents and `setup`. */
typedef struct {
    bool is_given;
    const char *results; /* a job's folder, usable from the working folder; or NULL, and then */
    const char *job;     /* an earlier job's full name */
    uint32_t entry;      /* and its index among the file's entries */
    uint64_t step;       /* 0 without `start` */
    bool is_known;       /* otherwise that step is a guess: the parent has not run */
    bool is_fixed;       /* no run of an earlier job can change it */
    source_place place;
} job_start;

typedef struct job_names job_names;

typedef struct {
    const char *name; /* "heat" or "heat/alpha=0.1,n=64": its folder under the results */
    source_place place;
    const char *folder; /* the job file's */
    const char *device; /* after --device and the top level; NULL where none is given */
    budget budget;      /* the lower of the job's and the file's, part by part */

    const job_source *sources;
    uint32_t source_count;
    const char *const *include_folders;
    uint32_t include_folder_count;
    const job_define *defines;
    uint32_t define_count;
    const char *options;         /* "" where not given */
    const job_program *programs; /* a kernel's `program` counts them from 1 */
    uint32_t program_count;

    const job_value *params;
    uint32_t param_count;
    const job_value *vars;
    uint32_t var_count;
    const job_buffer *buffers;
    uint32_t buffer_count;
    const job_names *names;

    stage_list sections[SECTION_COUNT];
    const job_stage *const *stages; /* every stage, by id */
    uint32_t stage_count;
    job_start start;
    uint64_t steps; /* the last step, so those of `start` count; at most INT64_MAX; may be 0 */

    const job_stage *ends_with; /* a `read` whose file ends the job, before `steps`; or NULL */

    const job_output *outputs;
    uint32_t output_count;
    time_meaning time;

    checkpoint_mode checkpoint;
    uint64_t checkpoint_interval; /* nanoseconds or steps */
    uint64_t checkpoints_kept;    /* from 2; CHECKPOINTS_ALL */
    uint64_t stall_timeout_ns;    /* the default where not given */
    bool fuse;
} job;

/* Those that it runs itself. */
static inline uint64_t job_own_steps(const job *j) {
    return j->steps - j->start.step;
}

static inline bool job_has_structs(const job *j) {
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        if (j->buffers[i].type.fields != NULL) {
            return true;
        }
    }
    return false;
}

void job_take_source(job *j, const job_program *program);

/* The job, with the source of one of its programs in place of its own; for 0, as it is. */
job job_with_program(const job *j, uint32_t program);

/* As the store takes them. */
output_list job_output_specs(const job *j, arena *a);

/* Whether a `stop` or the end of a file may end it before `steps`. */
static inline bool job_may_stop_early(const job *j) {
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (j->stages[id]->kind == STAGE_STOP) {
            return true;
        }
    }
    return j->ends_with != NULL;
}

/* The argument that a kernel's own argument `name` takes when the stage gives none: the buffer,
 * param, var or enclosing counter of that name. False if there is none. */
MUST_USE bool job_argument_by_name(const job *j, const job_stage *stage, const char *name, arena *a,
                                   job_argument *out);
