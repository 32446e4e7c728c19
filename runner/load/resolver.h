/* The state of resolving one entry, and what its parts share: the job's names, and the reading of
 * expressions among them. Where a node may be NULL, that leaves `out` as it is. */
#pragma once

#include "expr/expr_compile.h"
#include "job/job_names.h"
#include "load/fields.h"
#include "load/job_file.h"

/* What a stage's expressions and an output's `when` may read. */
#define RUNNING (EXPR_USES_STEP | EXPR_USES_VAR | EXPR_USES_COUNTER | EXPR_USES_BUFFER)

/* Who reads a param: another param, by its index, or one of these. */
#define READER_JOB NO_INDEX
#define READER_STEPS (NO_INDEX - 1)
#define READER_NONE (NO_INDEX - 2) /* a setting that does not decide results */

typedef enum { LAYOUT_UNKNOWN, LAYOUT_UNDER_WAY, LAYOUT_KNOWN } layout_progress;

typedef struct {
    layout_progress layout;
    bool is_swept;
    uint32_t swapped_in; /* one more than the id of the last stage that swapped it */
} buffer_state;

typedef struct {
    const job_file *jobs;
    uint32_t entry;
    const data_prober *prober;
    arena *arena;
    arena passing;
    error *err;
    fields written;

    job *job;
    job_names *names;
    job_value *params;
    job_buffer *buffers;
    buffer_state *buffer_states;
    const job_stage **stages;

    expr_emitter emitter;
    uint64_t expression_bytes;
    uint64_t promised_stages; /* in the lists that have been begun */
    uint32_t known_params;    /* the first so many have their values */
    uint32_t reader;
    uint32_t layout_depth;
    bool saw_swept;             /* since it was last cleared, an expression was swept */
    const job_buffer *indexed;  /* whose `init` is being read */
    const job_stage *enclosing; /* the innermost `repeat` */
} resolver;

/* Names and expressions: resolver.c ---------------------------------------------------------- */

MUST_USE bool declare_name(resolver *r, const node *key, name_kind kind, uint32_t index);

/* The index of the buffer or var that the node names. */
MUST_USE bool read_name(resolver *r, const node *n, name_kind kind, uint32_t *out);

/* `allowed` is EXPR_USES_* bits. */
MUST_USE bool read_expression(resolver *r, const node *n, uint32_t allowed, const expr **out);

/* An expression, perhaps in a cast. */
MUST_USE bool read_cast(resolver *r, const node *n, uint32_t allowed, job_scalar *out);

/* An expression for each lane, from one for all or a list. Constants must fit the type. */
MUST_USE bool read_lanes(resolver *r, const node *n, element_type type, uint32_t allowed,
                         const expr *const **out);

/* An expression that, if it is a constant, is a count. */
MUST_USE bool read_counting(resolver *r, const node *n, const expr **out);

/* A path, with the values of the text params that it names. */
MUST_USE bool read_job_path(resolver *r, const node *n, const char **out);

/* Constants. */
MUST_USE bool read_number(resolver *r, const node *n, number *out);
MUST_USE bool read_scalar(resolver *r, const node *n, scalar_type type, void *out);
MUST_USE bool read_count(resolver *r, const node *n, uint64_t least, uint64_t *out);
MUST_USE bool read_integer(resolver *r, const node *n, int64_t *out);
MUST_USE bool compute_integer(resolver *r, const written_text *text, int64_t *out);

/* A list of two finite numbers. */
MUST_USE bool read_two_numbers(resolver *r, const node *list, const char *expects, number out[2]);

/* The parts of a job, each in the file of its name ------------------------------------------- */

/* Declares the params, vars and buffers, and gives the first two their values. */
MUST_USE bool resolve_values(resolver *r);
MUST_USE bool resolve_source(resolver *r);
MUST_USE bool resolve_start(resolver *r);

/* A buffer's type and shape, which an expression may ask for before their turn. */
MUST_USE bool resolve_layout(resolver *r, uint32_t buffer);
MUST_USE bool resolve_contents(resolver *r, uint32_t buffer);
MUST_USE bool resolve_image(resolver *r, uint32_t buffer);
MUST_USE bool resolve_sampler(resolver *r, const node *map, sampler_spec *out);

MUST_USE bool resolve_meaning(resolver *r, uint32_t buffer);

/* For an output of a buffer, whose extract and format are known. */
void describe_frame(resolver *r, job_output *out);

/* resolve_struct.c. A value is a map of fields, or one expression for them all. */
MUST_USE bool resolve_struct_type(resolver *r, const node *map, element_type *out);
MUST_USE bool read_struct_value(resolver *r, const node *n, element_type type, char *out);
MUST_USE bool read_struct_formulas(resolver *r, const node *n, element_type type, uint32_t allowed,
                                   const expr *const **out);
/* Sets the output's `field`, or else, for structs, the `fields` of its spec. */
MUST_USE bool resolve_field(resolver *r, const fields *f, job_output *out);

MUST_USE bool resolve_input(resolver *r, const node *n, job_input *out);

/* What the input holds, with `lanes` above 1 where its last axis is known to be a vector's.
 * `type` comes as the buffer's, where that is written. */
MUST_USE bool describe_input(resolver *r, const job_input *input, element_type *type, shape *s);

/* How many buffers the input fills, the last perhaps in part; at most, unless `is_exact`. */
MUST_USE bool count_pieces(resolver *r, const job_input *input, const job_buffer *to,
                           uint64_t *pieces, bool *is_exact);

MUST_USE bool resolve_stages(resolver *r);
MUST_USE bool resolve_outputs(resolver *r);
MUST_USE bool resolve_slice(resolver *r, const node *slice, view *cut);
MUST_USE bool resolve_time(resolver *r);
MUST_USE bool resolve_settings(resolver *r);
