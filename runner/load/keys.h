/* Every key of the job file and of the machine's configuration, in one table. It drives the
 * checking of a file, and tests hold the JSON Schema and the reference to it. */
#pragma once

#include "job/stage.h"
#include "yaml/node.h"

/* The kinds of map that have fixed keys. */
typedef enum {
    GROUP_NONE,
    GROUP_FILE,
    GROUP_MACHINE,
    GROUP_BUDGET,
    GROUP_JOB,
    GROUP_CHECKPOINT,
    GROUP_START,
    GROUP_RANGE,
    GROUP_DEFINE,
    GROUP_PARAM,
    GROUP_PROGRAM,
    GROUP_BUFFER,
    GROUP_STRUCT,
    GROUP_INPUT,
    GROUP_RANDOM,
    GROUP_STAGE,
    GROUP_ARGUMENT,
    GROUP_SAMPLER,
    GROUP_OUTPUT,
    GROUP_OVER,
    GROUP_COUNT,
} key_group;

/* clang-format off */
typedef enum {
    KEY_VERSION, KEY_FILE_BUDGET, KEY_FILE_DEVICE, KEY_RESULTS, KEY_JOBS,
    KEY_MACHINE_BUDGET, KEY_MACHINE_DEVICE, KEY_CACHE, KEY_CACHE_SIZE,
    /* In the order of `budget_part`. */
    KEY_TOTAL, KEY_BUDGET_DEVICE, KEY_HOST, KEY_DISK, KEY_BUILD,
    KEY_NAME, KEY_SOURCE, KEY_CODE, KEY_INCLUDE, KEY_DEFINES, KEY_OPTIONS, KEY_PROGRAMS,
    KEY_PARAMS, KEY_VARS,
    KEY_BUFFERS, KEY_START, KEY_SETUP, KEY_LOOP, KEY_FINISH, KEY_STEPS, KEY_TIME, KEY_OUTPUTS,
    KEY_CHECKPOINT, KEY_STALL_TIMEOUT, KEY_FUSE, KEY_SWEEP, KEY_JOB_DEVICE, KEY_JOB_BUDGET,
    KEY_CHECKPOINT_EVERY, KEY_KEEP,
    KEY_START_JOB, KEY_START_RESULTS, KEY_START_STEP,
    KEY_RANGE_FROM, KEY_RANGE_TO, KEY_RANGE_STEP,
    KEY_TEXT,
    KEY_PARAM_TEXT,
    /* In the order of the job's own. */
    KEY_PROGRAM_SOURCE, KEY_PROGRAM_CODE, KEY_PROGRAM_INCLUDE, KEY_PROGRAM_DEFINES,
    KEY_PROGRAM_OPTIONS,
    /* From the third on, in the order of `buffer_start`. */
    KEY_TYPE, KEY_SHAPE, KEY_BUFFER_FILL, KEY_VALUES, KEY_INIT, KEY_FILE, KEY_RANDOM, KEY_SCRATCH,
    KEY_IMAGE, KEY_COMPLEX, KEY_DIMS, KEY_SPACING, KEY_ORIGIN, KEY_UNITS,
    KEY_FIELDS,
    KEY_PATH, KEY_JOB, KEY_OUTPUT, KEY_FRAME, KEY_INPUT_FORMAT, KEY_INPUT_OFFSET, KEY_INPUT_COLUMNS,
    KEY_UNIFORM, KEY_NORMAL, KEY_SEED,
    /* One for each kind of stage, then the keys that go with them. */
    KEY_FIRST_STAGE, KEY_LAST_STAGE = KEY_FIRST_STAGE + STAGE_KIND_COUNT - 1,
    KEY_GLOBAL, KEY_LOCAL, KEY_OFFSET, KEY_ARGS, KEY_INDEPENDENT, KEY_HALO,
    KEY_TO, KEY_VALUE, KEY_OP,
    KEY_STAGE_AXIS, KEY_INVERSE,
    KEY_EXCLUSIVE, KEY_WITH, KEY_STAGE_RANGE,
    KEY_WRAP, KEY_READ_COUNT, KEY_AS, KEY_DO, KEY_STAGE_WHEN, KEY_STAGE_EVERY,
    KEY_REINTERPRET, KEY_STRUCT, KEY_LOCAL_BYTES, KEY_SAMPLER,
    KEY_FILTER, KEY_ADDRESS, KEY_NORMALIZED,
    KEY_BUFFER, KEY_VAR, KEY_OUTPUT_COLUMNS, KEY_FIELD,
    KEY_EVERY, KEY_FROM, KEY_AT, KEY_WHEN, KEY_LAST,
    KEY_SLICE, KEY_POINTS, KEY_REDUCE, KEY_AXIS, KEY_OVER, KEY_FORMAT, KEY_DIGITS, KEY_RANGE, KEY_COLORMAP,
    KEY_OVER_OP, KEY_OVER_EVERY, KEY_OVER_FROM,
    KEY_COUNT,
} key_id;
/* clang-format on */

#define KEY_OF_STAGE(kind) ((key_id)(KEY_FIRST_STAGE + (kind)))

enum {
    KEY_IS_REQUIRED = 1 << 0,    /* with `with`: wherever one of those keys is */
    KEY_IS_ALTERNATIVE = 1 << 1, /* a map has at most one of its group's alternatives */
    KEY_HOLDS_NAMES = 1 << 2,    /* as a map, its keys are the user's own names */
};

typedef struct {
    key_group group;
    const char *name;
    uint32_t kinds;      /* the NODE_* bits that its value may be */
    const char *expects; /* the same in words */
    uint32_t flags;
    const char *with;          /* it needs one of these keys beside it; separated by spaces */
    const char *optional_with; /* those of them beside which it is not required after all */
    const char *choices;       /* the words that it takes; separated by spaces */
    key_group inner;           /* of a map that is its value, an item of it, or a name's value */
    uint32_t most;             /* items or names; 0 for any number */
} key_spec;

typedef struct {
    const char *id;    /* its name in the schema */
    const char *title; /* "a stage" */
    key_id first, last;
    bool needs_alternative;
} group_spec;

const key_spec *key_spec_of(key_id key);
const group_spec *group_spec_of(key_group group);

/* KEY_COUNT if the group has no such key. */
key_id key_find(key_group group, const char *name);

/* The word's position among words separated by spaces, in any letter case; or NO_INDEX. */
uint32_t word_index(const char *words, const char *word);
