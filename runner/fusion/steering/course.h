/* A loop that the device steers: it computes the expressions, takes the branches and follows the
 * swaps by itself. All that it knows lies in a row of 64-bit words, so it can halt anywhere, and
 * either side can go on from there.
 *
 * 1. It halts before any stage that it cannot do exactly, and before one that would fail. The stage
 *    has then changed nothing, and the host runs it. So every error is the host's own.
 * 2. It burns fuel, and halts at the end of a turn or a step once that is gone. So no launch is
 *    unbounded, however long a `repeat` is. */
#pragma once

#include "fusion/form.h"

#define COURSE_MOST_WORDS 1024
/* Behind the words lie the frames of vars that a launch has gathered. */
#define COURSE_JOURNAL_WORDS 3072
#define COURSE_BYTES ((COURSE_MOST_WORDS + COURSE_JOURNAL_WORDS) * sizeof(int64_t))
/* A turn, a step and a tiny task burn one unit of fuel each. A command weighs as much as so many,
 * and a large task takes two commands. */
#define COURSE_COMMAND_FUEL 16
#define COURSE_LARGE_FUEL (2 * COURSE_COMMAND_FUEL)

enum {
    WORD_PLACE, /* where it goes on; PLACE_STEP_START between two steps */
    WORD_HALT,
    WORD_TASK, /* the place of the task that is due, negated for a large one; or 0 */
    WORD_FUEL,
    WORD_STEP,
    WORD_UNTIL,
    WORD_ENDED, /* a `stop` has held */
    WORD_ZERO,  /* which the compiler does not know */
    WORD_VARS,  /* the first of them */
};

enum { HALT_NOT_YET, HALT_PAUSED, HALT_FOR_STAGE /* plus its id */ };

/* Each stage and output has PLACE_SPAN places, from its entry on: then come its tasks, or the end
 * of a turn. */
enum { PLACE_STEP_START, PLACE_STAGES_END, PLACE_STEP_END, PLACE_SPAN = 16 };

typedef enum {
    FRAMES_BY_HOST,  /* a launch ends wherever one may be due */
    FRAMES_WATCHED,  /* a launch ends where the output's `when` holds */
    FRAMES_GATHERED, /* into the staging block, or for a var into the journal */
} frames_way;

typedef struct {
    frames_way way;
    uint32_t next_word;   /* the next step that may have a frame */
    uint32_t at_word;     /* where it goes: a byte of the block, or a word of the journal */
    uint32_t sample_word; /* the next step that has a sample, and then their count; 0 if the host
                             takes them */
} course_output;

typedef struct {
    const char *host_reason; /* why the host runs it, or NULL */
    bool host_decides;       /* the host computes its `when` too */
    uint32_t turn_word;      /* a `repeat`'s counter; its count is the next */
} course_stage;

/* An expression's words are its value, and then its constants in order. */
typedef struct {
    const expr *expr;
    uint32_t word;
} course_expression;

struct course {
    const char *obstacle;   /* to steering at all; the rest holds only without one */
    course_stage *stages;   /* by id */
    course_output *outputs; /* by output */
    /* By buffer, for those that the device swaps, and otherwise 0. The word holds the buffer whose
     * memory, as it was before the launch, this name has now. */
    uint32_t *holder_words;
    course_expression *expressions;
    uint32_t expression_count;
    uint32_t word_count;
    uint64_t most_chunks; /* of a reduction on the device */
    bool has_repeat;      /* likewise */
    uint32_t total_bytes; /* of the largest partial result there */
    bool has_statistics;  /* it needs kernels/statistics.cl */
};

/* Whether the loop has anything at its every step that only steering could fuse, or a rarer stage
 * that it could. Only such a job has COURSE_BYTES in its plan. */
bool course_may_help(const job *j, const loop_stage *loop);

/* The survey with its `course`, in which `fused` and `largest` are of all stages on the device. */
form_survey course_survey(const form_survey *s, form_kind kind);

/* Adds what `form_key` lacks for a steered loop. */
digest course_add_key(digest key, form_subject subject);

/* Whether the device computes this argument of a kernel that it calls. */
static inline bool course_computes(const bound_argument *argument) {
    return argument->uses != 0 && !form_passes_step(argument);
}

uint32_t course_word_of(const course *c, const expr *e);
void course_write_constants(const course *c, int64_t *words);

static inline uint32_t course_place_of(const job_stage *stage) {
    return (stage->id + 1) * PLACE_SPAN;
}

/* Where the loop goes on once the stage is through. */
uint32_t course_place_after(const job *j, const job_stage *stage);
