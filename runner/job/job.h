/* One job, or one point of a sweep: checked, resolved and immutable. Everything that can be known
 * without the kernels' signatures holds already, so the layers above do not check it again.
 * Buffers, vars and outputs are in written order, and are named by their index. */
#pragma once

#include "base/arena.h"
#include "base/output_spec.h"
#include "job/expr.h"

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

/* A data file, or an output of an earlier job. */
typedef struct {
    const char *path;        /* usable from the working folder; NULL for an earlier job's output */
    const char *job;         /* that job's full name */
    uint32_t entry;          /* and its index among the file's entries */
    const char *output;      /* the output's name */
    const output_spec *spec; /* and what its file looks like: `npy` or `raw` */
    bool has_frame;          /* otherwise the whole file */
    int64_t frame;           /* negative counts from the end */
    source_place place;
} job_input;

typedef enum {
    START_ZEROS,
    START_FILL,
    START_VALUES,
    START_INIT,
    START_FILE,
    START_RANDOM,
    START_SCRATCH,
} buffer_start;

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
    const expr *const *formulas; /* INIT: one for each lane */
    job_input input;             /* FILE */
    job_random random;           /* RANDOM */
} job_buffer;

/* A param, or a var with its first value. */
typedef struct {
    const char *name;
    number value;
} job_value;

/* Views and reductions ----------------------------------------------------------------------- */

/* Some of a buffer's scalars, in C order: the one at indices i lies at
 * offset + sum(i[k] * stride[k]). Lanes are an axis like any other. Rank 0 is one scalar. */
typedef struct {
    shape shape;
    int64_t stride[SHAPE_MAX_AXES];
    int64_t offset;
} view;

typedef enum {
    REDUCE_NONE,
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_ABSMAX,
    REDUCE_NORM2,
    REDUCE_DOT,
} reduce_op;

/* How a packed array of `result` scalars comes from a buffer of `source` scalars. There is one
 * result for each scalar of `kept`: with REDUCE_NONE that scalar, otherwise the reduction of the
 * scalars of `along`, laid from it. */
typedef struct {
    reduce_op op;
    scalar_type source;
    scalar_type result;
    view kept;
    view along; /* its offset is 0 */
} extract;

/* Whether the view's scalars follow each other in memory. */
bool view_is_contiguous(const view *v);

/* Stages ------------------------------------------------------------------------------------- */

/* An expression, perhaps in a cast such as `float(dt)`, which has been taken off. */
typedef struct {
    const expr *value;
    bool has_cast;
    scalar_type cast;
} job_scalar;

typedef enum { GIVEN_BUFFER, GIVEN_SCALAR, GIVEN_LIST, GIVEN_STRUCT, GIVEN_LOCAL } given_kind;

/* An argument as the job gives it; the kernel's signature decides whether it will do. */
typedef struct {
    const char *name; /* NULL in a list */
    source_place place;
    given_kind kind;
    uint32_t buffer;
    bool reinterpret;
    const job_scalar
        *scalars; /* SCALAR and LOCAL: one. LIST: the lanes. STRUCT: fields, all cast */
    uint32_t scalar_count;
} job_argument;

typedef struct {
    const char *name;
    source_place name_place;
    uint32_t rank;
    const expr *global[3];
    const expr *local[3];  /* all NULL, or `rank` of them */
    const expr *offset[3]; /* likewise */
    bool positional;       /* `args` is a list; otherwise what it leaves out is bound by name */
    const job_argument *arguments;
    uint32_t argument_count;
    source_place arguments_place;
    bool independent;
} job_kernel;

typedef struct {
    uint32_t var;
    const expr *value;
} job_assignment;

typedef enum {
    STAGE_KERNEL,
    STAGE_SWAP,
    STAGE_COPY,
    STAGE_FILL,
    STAGE_REDUCE,
    STAGE_SET,
    STAGE_READ,
    STAGE_REPEAT,
    STAGE_BREAK,
    STAGE_STOP,
    STAGE_REQUIRE,
} stage_kind;

typedef enum { SECTION_SETUP, SECTION_LOOP, SECTION_FINISH, SECTION_COUNT } job_section;

typedef struct job_stage job_stage;

typedef struct {
    const job_stage *stages;
    uint32_t count;
} stage_list;

typedef struct {
    const uint32_t *items;
    uint32_t count;
} index_list;

struct job_stage {
    stage_kind kind;
    uint32_t id; /* in written order over the three sections; a `repeat` before its body */
    job_section section;
    const job_stage *parent; /* the enclosing `repeat`, or NULL */
    const char *label;       /* "loop stage 2 (kernel diffuse)" */
    source_place place;
    uint64_t every;      /* 1 where not given */
    const expr *when;    /* NULL where not given; with `every`, both must hold */
    uint32_t uses;       /* the EXPR_USES_* bits of the stage's own expressions */
    index_list mentions; /* buffers that it names, in expressions too; not those bound by name */
    union {
        job_kernel kernel;
        index_list swap; /* each takes the next one's memory, and the last the first's */
        struct {
            uint32_t from, to; /* distinct, of equal size */
        } copy;
        struct {
            uint32_t buffer;
            const expr *const *values; /* one for each lane */
        } fill;
        struct {
            uint32_t from, other, to; /* `other` is for REDUCE_DOT, else NO_INDEX */
            extract how;
        } reduce;
        struct {
            const job_assignment *items;
            uint32_t count;
        } set;
        struct {
            job_input input;
            uint32_t to;
            bool wrap;
        } read;
        struct {
            const expr *times;
            const char *counter; /* NULL without `as` */
            uint32_t depth;      /* its counter's index in an expr_scope */
            stage_list body;
        } repeat;
        const expr *condition; /* BREAK, STOP, REQUIRE */
    };
};

/* Outputs ------------------------------------------------------------------------------------ */

typedef struct {
    output_spec spec; /* what the files look like */
    source_place place;
    uint32_t buffer; /* NO_INDEX for a var, whose frames are a long or a double */
    uint32_t var;
    extract how;        /* for a buffer; `how.kept.shape` is the frame's */
    const uint64_t *at; /* ascending and distinct; frames fall on these or on the spec's `every` */
    uint32_t at_count;
    const expr *when; /* must hold too; alone, it is tried after every step */
    bool last;
    const char *slice; /* as written; NULL where not given */
} job_output;

/* The first step at or after `step` for which `every`, `from` and `at` ask for a frame, `when`
 * aside; UINT64_MAX if there is none. With `when` alone, every step above 0 is asked for. */
uint64_t output_next_frame(const job_output *output, uint64_t step);

/* How many frames a run of `steps` steps makes at most; 1 for a single array. */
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

typedef enum {
    CHECKPOINT_AUTO,
    CHECKPOINT_BY_TIME,
    CHECKPOINT_BY_STEPS,
    CHECKPOINT_OFF,
} checkpoint_mode;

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
    const char *options; /* "" where not given */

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
    uint64_t steps; /* at most INT64_MAX; may be 0 */

    const job_output *outputs;
    uint32_t output_count;

    checkpoint_mode checkpoint;
    uint64_t checkpoint_interval; /* nanoseconds or steps */
    uint64_t stall_timeout_ns;    /* the default where not given */
    bool fuse;
} job;

/* Whether a `stop` may end it before `steps`. */
static inline bool job_may_stop_early(const job *j) {
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (j->stages[id]->kind == STAGE_STOP) {
            return true;
        }
    }
    return false;
}

/* The argument that a kernel's own argument `name` takes when the stage gives none: the buffer,
 * param, var or enclosing counter of that name. False if there is none. */
MUST_USE bool job_argument_by_name(const job *j, const job_stage *stage, const char *name, arena *a,
                                   job_argument *out);
