/* A stage of `setup`, `loop` or `finish`. */
#pragma once

#include "expr/expr.h"
#include "job/extract.h"
#include "job/job_input.h"
#include "model/image.h"

/* Every kind of stage: its constant, and its key in a job file. The tables of loaders and runners
 * are made from these rows, so a kind without stage_loader_KEY or stage_runner_KEY cannot link. */
#define STAGE_KINDS(ROW)                                                                           \
    ROW(STAGE_KERNEL, kernel)                                                                      \
    ROW(STAGE_SWAP, swap)                                                                          \
    ROW(STAGE_COPY, copy)                                                                          \
    ROW(STAGE_FILL, fill)                                                                          \
    ROW(STAGE_REDUCE, reduce)                                                                      \
    ROW(STAGE_FFT, fft)                                                                            \
    ROW(STAGE_SCAN, scan)                                                                          \
    ROW(STAGE_SORT, sort)                                                                          \
    ROW(STAGE_HISTOGRAM, histogram)                                                                \
    ROW(STAGE_SET, set)                                                                            \
    ROW(STAGE_READ, read)                                                                          \
    ROW(STAGE_REPEAT, repeat)                                                                      \
    ROW(STAGE_BREAK, break)                                                                        \
    ROW(STAGE_STOP, stop)                                                                          \
    ROW(STAGE_REQUIRE, require)

#define STAGE_CONSTANT(constant, key) constant,
typedef enum { STAGE_KINDS(STAGE_CONSTANT) STAGE_KIND_COUNT } stage_kind;

/* An expression, perhaps in a cast such as `float(dt)`, which has been taken off. */
typedef struct {
    const expr *value;
    bool has_cast;
    scalar_type cast;
} job_scalar;

typedef enum {
    GIVEN_BUFFER,
    GIVEN_SCALAR,
    GIVEN_LIST,
    GIVEN_STRUCT,
    GIVEN_LOCAL,
    GIVEN_SAMPLER
} given_kind;

/* An argument as the job gives it; the kernel's signature decides whether it will do. */
typedef struct {
    const char *name; /* NULL in a list */
    source_place place;
    given_kind kind;
    uint32_t buffer;
    bool reinterpret;
    bool is_read_only;         /* known once it is bound */
    const job_scalar *scalars; /* SCALAR, LOCAL: one. LIST: the lanes. STRUCT: fields, all cast */
    uint32_t scalar_count;
    sampler_spec sampler;
} job_argument;

typedef struct {
    const char *name;
    source_place name_place;
    uint32_t program; /* 0 for the job's own source */
    uint32_t rank;
    const expr *global[3];
    const expr *local[3];  /* all NULL, or `rank` of them */
    const expr *offset[3]; /* likewise */
    bool positional;       /* `args` is a list; otherwise what it leaves out is bound by name */
    const job_argument *arguments;
    uint32_t argument_count;
    source_place arguments_place;
    bool independent;
    bool has_halo;
    uint64_t halo; /* in positions along the last axis of the range */
} job_kernel;

typedef struct {
    uint32_t var;
    const expr *value;
} job_assignment;

typedef struct {
    uint32_t from, to;    /* the same in place */
    uint32_t axes;        /* a bit for each */
    uint32_t halved_axis; /* in the spectrum of real numbers; NO_INDEX between complex ones */
    bool is_inverse;
} job_fft;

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

/* How a stage uses a buffer. */
enum {
    BUFFER_READ = 1 << 0,
    BUFFER_WRITTEN = 1 << 1,
    BUFFER_READ_BY_HOST = 1 << 2, /* in an expression, so the host waits for the device */
    BUFFER_SWAPPED = 1 << 3,      /* it trades its memory with the stage's others */
};

typedef enum {
    TERM_BUFFERS,
    TERM_EXPRESSIONS,
    TERM_ASSIGNMENTS,
    TERM_WORD, /* NULL where not given */
    TERM_FLAG,
    TERM_INPUT,
    TERM_KERNEL,
    TERM_BODY,
} term_kind;

/* What one key of a stage says. A stage's identity, its JSON and its place in the description of
 * the loop are all made from its terms, whatever its kind. */
typedef struct {
    const char *key;
    term_kind kind;
    uint32_t count; /* of buffers, expressions or assignments */
    uint32_t use;   /* of the buffers: BUFFER_* bits */
    bool is_list;   /* even with one item */
    union {
        const uint32_t *buffers;
        const expr *const *expressions;
        const job_assignment *assignments;
        const char *word;
        bool flag;
        const job_input *input;
        const job_kernel *kernel;
        const stage_list *body;
    };
} stage_term;

struct job_stage {
    stage_kind kind;
    uint32_t id; /* in written order over the three sections; a `repeat` before its body */
    job_section section;
    const job_stage *parent; /* the enclosing `repeat`, or NULL */
    const char *label;       /* "loop stage 2 (kernel diffuse)" */
    source_place place;
    uint64_t every;   /* 1 where not given */
    const expr *when; /* NULL where not given; with `every`, both must hold */
    const stage_term *terms;
    uint32_t term_count;
    /* For the kind's own runner. */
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
            uint32_t from, to; /* may be one buffer */
            bool is_exclusive;
        } scan;
        struct {
            uint32_t keys;
            index_list with;
        } sort;
        struct {
            uint32_t from, to;
            number range[2];
        } histogram;
        job_fft fft;
        struct {
            const job_assignment *items;
            uint32_t count;
        } set;
        struct {
            job_input input;
            uint32_t to;
            bool wrap;
            bool has_count;
            uint32_t count; /* the var */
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
