#include "load/keys.h"

#include "output/output_format.h"

#include <string.h>
#include <strings.h>

#define TEXT NODE_TEXT
#define LIST NODE_LIST
#define MAP NODE_MAP
#define EMPTY NODE_EMPTY
#define REQUIRED KEY_IS_REQUIRED
#define ALTERNATIVE KEY_IS_ALTERNATIVE
#define NAMES KEY_HOLDS_NAMES

#define TAKES(node_kinds, words) .kinds = (node_kinds), .expects = (words)
#define EXPRESSION TAKES(TEXT, "an expression")
#define EXPRESSIONS TAKES(TEXT | LIST, "an expression or a list of them")
#define CONTENTS TAKES(TEXT | LIST | MAP, "an expression, or one for each lane or field")
#define CONDITION TAKES(TEXT, "a condition")
#define FLAG TAKES(TEXT, "true or false")
#define SIZE TAKES(TEXT, "a size, such as 512MiB")
#define BUFFER TAKES(TEXT, "a buffer's name")
#define DEVICE TAKES(TEXT, "auto, gpu, cpu, an index, or part of a device's name")
#define BUDGET TAKES(TEXT | MAP, "a size, or a map of sizes"), .inner = GROUP_BUDGET
#define STAGES TAKES(LIST | EMPTY, "a list of stages"), .inner = GROUP_STAGE
#define VALUES TAKES(MAP | EMPTY, "a map of names to expressions"), .flags = NAMES
#define INPUT TAKES(TEXT | MAP, "a path, or {job: NAME, output: NAME}"), .inner = GROUP_INPUT
#define CHOICE(words) TAKES(TEXT, "a word"), .choices = (words)
#define STAGE(kind, key, ...)                                                                      \
    [KEY_OF_STAGE(kind)] = {GROUP_STAGE, key, __VA_ARGS__, .flags = ALTERNATIVE}

#define REDUCTIONS "sum mean min max absmax norm2 std argmin argmax"

/* clang-format off */
static const key_spec KEYS[KEY_COUNT] = {
    [KEY_VERSION] = {GROUP_FILE, "version", TAKES(TEXT, "the number 1")},
    [KEY_FILE_BUDGET] = {GROUP_FILE, "budget", BUDGET},
    [KEY_FILE_DEVICE] = {GROUP_FILE, "device", DEVICE},
    [KEY_RESULTS] = {GROUP_FILE, "results", TAKES(TEXT, "a folder")},
    [KEY_JOBS] = {GROUP_FILE, "jobs", TAKES(LIST, "a list of jobs"), .flags = REQUIRED,
                  .inner = GROUP_JOB, .most = LIMIT_JOBS},

    [KEY_MACHINE_BUDGET] = {GROUP_MACHINE, "budget", BUDGET},
    [KEY_MACHINE_DEVICE] = {GROUP_MACHINE, "device", DEVICE},
    [KEY_CACHE] = {GROUP_MACHINE, "cache", TAKES(TEXT, "a folder")},
    [KEY_CACHE_SIZE] = {GROUP_MACHINE, "cache_size", SIZE},

    [KEY_TOTAL] = {GROUP_BUDGET, "total", SIZE},
    [KEY_BUDGET_DEVICE] = {GROUP_BUDGET, "device", SIZE},
    [KEY_HOST] = {GROUP_BUDGET, "host", SIZE},
    [KEY_DISK] = {GROUP_BUDGET, "disk", SIZE},
    [KEY_BUILD] = {GROUP_BUDGET, "build", SIZE},

    [KEY_NAME] = {GROUP_JOB, "name", TAKES(TEXT, "a name"), .flags = REQUIRED},
    [KEY_SOURCE] = {GROUP_JOB, "source", TAKES(TEXT | LIST, "a path or a list of them"),
                    .flags = ALTERNATIVE, .most = LIMIT_INCLUDES},
    [KEY_CODE] = {GROUP_JOB, "code", TAKES(TEXT, "OpenCL C, as text"), .flags = ALTERNATIVE},
    [KEY_INCLUDE] = {GROUP_JOB, "include", TAKES(TEXT | LIST, "a folder or a list of them"),
                     .most = LIMIT_INCLUDES},
    [KEY_DEFINES] = {GROUP_JOB, "defines", VALUES, .inner = GROUP_DEFINE},
    [KEY_OPTIONS] = {GROUP_JOB, "options", TAKES(TEXT | EMPTY, "compiler options, as one string")},
    [KEY_PROGRAMS] = {GROUP_JOB, "programs", TAKES(MAP | EMPTY, "a map of names to programs"),
                      .flags = NAMES, .inner = GROUP_PROGRAM, .most = LIMIT_PROGRAMS},
    [KEY_PARAMS] = {GROUP_JOB, "params", VALUES, .inner = GROUP_PARAM},
    [KEY_VARS] = {GROUP_JOB, "vars", VALUES},
    [KEY_BUFFERS] = {GROUP_JOB, "buffers", TAKES(MAP | EMPTY, "a map of names to buffers"),
                     .flags = NAMES, .inner = GROUP_BUFFER, .most = LIMIT_BUFFERS},
    [KEY_START] = {GROUP_JOB, "start", TAKES(MAP, "{job: NAME} or {results: FOLDER}"),
                   .inner = GROUP_START},
    [KEY_SETUP] = {GROUP_JOB, "setup", STAGES},
    [KEY_LOOP] = {GROUP_JOB, "loop", STAGES},
    [KEY_FINISH] = {GROUP_JOB, "finish", STAGES},
    [KEY_STEPS] = {GROUP_JOB, "steps", EXPRESSION},
    [KEY_TIME] = {GROUP_JOB, "time", EXPRESSION},
    [KEY_OUTPUTS] = {GROUP_JOB, "outputs",
                     TAKES(MAP | EMPTY, "a map of names to outputs, such as u: {every: 100}"),
                     .flags = NAMES, .inner = GROUP_OUTPUT, .most = LIMIT_OUTPUTS},
    [KEY_CHECKPOINT] = {GROUP_JOB, "checkpoint",
                        TAKES(TEXT | MAP, "auto, off, a duration, N steps, or {every: , keep: }"),
                        .inner = GROUP_CHECKPOINT},
    [KEY_STALL_TIMEOUT] = {GROUP_JOB, "stall_timeout", TAKES(TEXT, "a duration, such as 10min")},
    [KEY_FUSE] = {GROUP_JOB, "fuse", TAKES(TEXT, "auto or off")},
    [KEY_SWEEP] = {GROUP_JOB, "sweep",
                   TAKES(MAP | LIST, "a map of params to their values, or a list of maps"),
                   .flags = NAMES},
    [KEY_JOB_DEVICE] = {GROUP_JOB, "device", DEVICE},
    [KEY_JOB_BUDGET] = {GROUP_JOB, "budget", BUDGET},

    [KEY_CHECKPOINT_EVERY] = {GROUP_CHECKPOINT, "every",
                              TAKES(TEXT, "auto, off, a duration, or N steps")},
    [KEY_KEEP] = {GROUP_CHECKPOINT, "keep", TAKES(TEXT, "all, or a count from 2")},

    [KEY_START_JOB] = {GROUP_START, "job", TAKES(TEXT, "a job's name"), .flags = ALTERNATIVE},
    [KEY_START_RESULTS] = {GROUP_START, "results", TAKES(TEXT, "a job's folder"),
                           .flags = ALTERNATIVE},
    [KEY_START_STEP] = {GROUP_START, "step", EXPRESSION},

    [KEY_RANGE_FROM] = {GROUP_RANGE, "from", EXPRESSION, .flags = REQUIRED},
    [KEY_RANGE_TO] = {GROUP_RANGE, "to", EXPRESSION, .flags = REQUIRED},
    [KEY_RANGE_STEP] = {GROUP_RANGE, "step", EXPRESSION},

    [KEY_TEXT] = {GROUP_DEFINE, "text", TAKES(TEXT, "the macro's text"), .flags = REQUIRED},

    [KEY_PARAM_TEXT] = {GROUP_PARAM, "text", TAKES(TEXT, "text for a path"), .flags = REQUIRED},

    [KEY_PROGRAM_SOURCE] = {GROUP_PROGRAM, "source", TAKES(TEXT | LIST, "a path or a list of them"),
                            .flags = ALTERNATIVE, .most = LIMIT_INCLUDES},
    [KEY_PROGRAM_CODE] = {GROUP_PROGRAM, "code", TAKES(TEXT, "OpenCL C, as text"),
                          .flags = ALTERNATIVE},
    [KEY_PROGRAM_INCLUDE] = {GROUP_PROGRAM, "include",
                             TAKES(TEXT | LIST, "a folder or a list of them"),
                             .most = LIMIT_INCLUDES},
    [KEY_PROGRAM_DEFINES] = {GROUP_PROGRAM, "defines", VALUES, .inner = GROUP_DEFINE},
    [KEY_PROGRAM_OPTIONS] = {GROUP_PROGRAM, "options",
                             TAKES(TEXT | EMPTY, "compiler options, as one string")},

    [KEY_TYPE] = {GROUP_BUFFER, "type", TAKES(TEXT | MAP, "a type, such as float or int4"),
                  .inner = GROUP_STRUCT},
    [KEY_SHAPE] = {GROUP_BUFFER, "shape", EXPRESSIONS, .most = LIMIT_AXES},
    [KEY_BUFFER_FILL] = {GROUP_BUFFER, "fill", CONTENTS, .flags = ALTERNATIVE},
    [KEY_VALUES] = {GROUP_BUFFER, "values", TAKES(LIST, "a list"), .flags = ALTERNATIVE},
    [KEY_INIT] = {GROUP_BUFFER, "init", CONTENTS, .flags = ALTERNATIVE},
    [KEY_FILE] = {GROUP_BUFFER, "file", INPUT, .flags = ALTERNATIVE},
    [KEY_RANDOM] = {GROUP_BUFFER, "random", TAKES(MAP, "a map, such as {uniform: [0, 1]}"),
                    .flags = ALTERNATIVE, .inner = GROUP_RANDOM},
    [KEY_SCRATCH] = {GROUP_BUFFER, "scratch", FLAG},
    [KEY_IMAGE] = {GROUP_BUFFER, "image", TAKES(TEXT, "true, false, normalized or integer")},
    [KEY_COMPLEX] = {GROUP_BUFFER, "complex", FLAG},
    [KEY_DIMS] = {GROUP_BUFFER, "dims", TAKES(TEXT | LIST, "a name for each axis")},
    [KEY_SPACING] = {GROUP_BUFFER, "spacing", EXPRESSIONS, .most = LIMIT_AXES},
    [KEY_ORIGIN] = {GROUP_BUFFER, "origin", EXPRESSIONS, .most = LIMIT_AXES},
    [KEY_UNITS] = {GROUP_BUFFER, "units", TAKES(TEXT | MAP, "a unit, or a map of names to units"),
                   .flags = NAMES},

    [KEY_FIELDS] = {GROUP_STRUCT, "fields", TAKES(MAP, "a map of names to types, such as {pos: float3}"),
                    .flags = REQUIRED | NAMES, .most = LIMIT_STRUCT_FIELDS},

    [KEY_PATH] = {GROUP_INPUT, "path", TAKES(TEXT, "a path"), .flags = ALTERNATIVE},
    [KEY_JOB] = {GROUP_INPUT, "job", TAKES(TEXT, "a job's name"), .flags = ALTERNATIVE},
    [KEY_OUTPUT] = {GROUP_INPUT, "output", TAKES(TEXT, "an output's name"), .flags = REQUIRED,
                    .with = "job"},
    [KEY_FRAME] = {GROUP_INPUT, "frame", EXPRESSION},
    [KEY_INPUT_FORMAT] = {GROUP_INPUT, "format", CHOICE(DATA_FORMAT_WORDS), .with = "path"},
    [KEY_INPUT_OFFSET] = {GROUP_INPUT, "offset", EXPRESSION, .with = "path"},
    [KEY_INPUT_COLUMNS] = {GROUP_INPUT, "columns", TAKES(TEXT | LIST, "names or numbers of columns"),
                           .with = "path", .most = LIMIT_TABLE_COLUMNS},

    [KEY_UNIFORM] = {GROUP_RANDOM, "uniform", TAKES(LIST, "[low, high]"), .flags = ALTERNATIVE},
    [KEY_NORMAL] = {GROUP_RANDOM, "normal", TAKES(LIST, "[mean, sd]"), .flags = ALTERNATIVE},
    [KEY_SEED] = {GROUP_RANDOM, "seed", EXPRESSION},

    STAGE(STAGE_KERNEL, "kernel", TAKES(TEXT, "a kernel's name")),
    STAGE(STAGE_SWAP, "swap", TAKES(LIST, "a list of buffers, such as [a, b]"),
          .most = LIMIT_BUFFERS),
    STAGE(STAGE_COPY, "copy", BUFFER),
    STAGE(STAGE_FILL, "fill", BUFFER),
    STAGE(STAGE_REDUCE, "reduce", TAKES(TEXT | LIST, "a buffer's name, or two")),
    STAGE(STAGE_FFT, "fft", BUFFER),
    STAGE(STAGE_SCAN, "scan", BUFFER),
    STAGE(STAGE_SORT, "sort", BUFFER),
    STAGE(STAGE_HISTOGRAM, "histogram", BUFFER),
    [KEY_OF_STAGE(STAGE_SET)] = {GROUP_STAGE, "set", TAKES(MAP, "a map of vars to expressions"),
                                 .flags = ALTERNATIVE | NAMES},
    STAGE(STAGE_READ, "read", INPUT),
    STAGE(STAGE_REPEAT, "repeat", EXPRESSION),
    STAGE(STAGE_BREAK, "break", CONDITION),
    STAGE(STAGE_STOP, "stop", CONDITION),
    STAGE(STAGE_REQUIRE, "require", CONDITION),
    [KEY_GLOBAL] = {GROUP_STAGE, "global", TAKES(TEXT | LIST, "one to three sizes, or a buffer"),
                    .flags = REQUIRED, .with = "kernel", .most = 3},
    [KEY_LOCAL] = {GROUP_STAGE, "local", EXPRESSIONS, .with = "kernel", .most = 3},
    [KEY_OFFSET] = {GROUP_STAGE, "offset", EXPRESSIONS, .with = "kernel", .most = 3},
    [KEY_ARGS] = {GROUP_STAGE, "args", TAKES(LIST | MAP | EMPTY, "a list or a map of arguments"),
                  .flags = NAMES, .with = "kernel", .inner = GROUP_ARGUMENT,
                  .most = LIMIT_KERNEL_ARGUMENTS},
    [KEY_INDEPENDENT] = {GROUP_STAGE, "independent", FLAG, .with = "kernel"},
    [KEY_HALO] = {GROUP_STAGE, "halo", EXPRESSION, .with = "kernel"},
    [KEY_TO] = {GROUP_STAGE, "to", BUFFER, .flags = REQUIRED,
                .with = "copy reduce scan histogram read fft",
                .optional_with = "fft"},
    [KEY_VALUE] = {GROUP_STAGE, "value", EXPRESSIONS, .with = "fill"},
    [KEY_OP] = {GROUP_STAGE, "op", CHOICE(REDUCTIONS " dot"), .flags = REQUIRED, .with = "reduce"},
    [KEY_STAGE_AXIS] = {GROUP_STAGE, "axis", EXPRESSIONS, .with = "reduce fft"},
    [KEY_INVERSE] = {GROUP_STAGE, "inverse", FLAG, .with = "fft"},
    [KEY_EXCLUSIVE] = {GROUP_STAGE, "exclusive", FLAG, .with = "scan"},
    [KEY_WITH] = {GROUP_STAGE, "with", TAKES(TEXT | LIST, "a buffer's name or a list of them"),
                  .with = "sort", .most = LIMIT_SORTED_WITH},
    [KEY_STAGE_RANGE] = {GROUP_STAGE, "range", TAKES(LIST, "[low, high]"), .flags = REQUIRED,
                         .with = "histogram"},
    [KEY_WRAP] = {GROUP_STAGE, "wrap", FLAG, .with = "read"},
    [KEY_READ_COUNT] = {GROUP_STAGE, "count", TAKES(TEXT, "a var's name"), .with = "read"},
    [KEY_AS] = {GROUP_STAGE, "as", TAKES(TEXT, "a name for the counter"), .with = "repeat"},
    [KEY_DO] = {GROUP_STAGE, "do", STAGES, .flags = REQUIRED, .with = "repeat"},
    [KEY_STAGE_WHEN] = {GROUP_STAGE, "when", CONDITION},
    [KEY_STAGE_EVERY] = {GROUP_STAGE, "every", EXPRESSION},

    [KEY_REINTERPRET] = {GROUP_ARGUMENT, "reinterpret", BUFFER, .flags = ALTERNATIVE},
    [KEY_STRUCT] = {GROUP_ARGUMENT, "struct", TAKES(LIST, "a list of fields, each in a cast"),
                    .flags = ALTERNATIVE},
    [KEY_LOCAL_BYTES] = {GROUP_ARGUMENT, "local_bytes", EXPRESSION, .flags = ALTERNATIVE},
    [KEY_SAMPLER] = {GROUP_ARGUMENT, "sampler", TAKES(MAP | EMPTY, "a map, such as {filter: linear}"),
                     .flags = ALTERNATIVE, .inner = GROUP_SAMPLER},

    [KEY_FILTER] = {GROUP_SAMPLER, "filter", CHOICE("nearest linear")},
    /* In the order of `sampler_address`. */
    [KEY_ADDRESS] = {GROUP_SAMPLER, "address",
                     CHOICE("clamp clamp_to_edge repeat mirrored_repeat none")},
    [KEY_NORMALIZED] = {GROUP_SAMPLER, "normalized", FLAG},

    [KEY_BUFFER] = {GROUP_OUTPUT, "buffer", BUFFER, .flags = ALTERNATIVE},
    [KEY_VAR] = {GROUP_OUTPUT, "var", TAKES(TEXT, "a var's name"), .flags = ALTERNATIVE},
    [KEY_FIELD] = {GROUP_OUTPUT, "field", TAKES(TEXT, "the name of a struct's field")},
    [KEY_OUTPUT_COLUMNS] = {GROUP_OUTPUT, "columns",
                            TAKES(MAP, "a map of names to expressions, such as {t: t}"),
                            .flags = ALTERNATIVE | NAMES, .most = LIMIT_COLUMNS},
    [KEY_EVERY] = {GROUP_OUTPUT, "every", EXPRESSION},
    [KEY_FROM] = {GROUP_OUTPUT, "from", EXPRESSION, .with = "every"},
    [KEY_AT] = {GROUP_OUTPUT, "at", EXPRESSIONS},
    [KEY_WHEN] = {GROUP_OUTPUT, "when", CONDITION},
    [KEY_LAST] = {GROUP_OUTPUT, "last", FLAG},
    [KEY_SLICE] = {GROUP_OUTPUT, "slice", TAKES(TEXT | LIST, "a slice, such as \"0, ::4\"")},
    [KEY_POINTS] = {GROUP_OUTPUT, "points", TAKES(LIST, "a list of points, such as [[3, 4]]"),
                    .most = LIMIT_POINTS},
    [KEY_REDUCE] = {GROUP_OUTPUT, "reduce", CHOICE(REDUCTIONS)},
    [KEY_AXIS] = {GROUP_OUTPUT, "axis", EXPRESSIONS, .with = "reduce"},
    [KEY_OVER] = {GROUP_OUTPUT, "over", TAKES(MAP, "a map, such as {op: mean, every: 10}"),
                  .inner = GROUP_OVER},
    [KEY_FORMAT] = {GROUP_OUTPUT, "format", CHOICE(OUTPUT_FORMAT_WORDS)},
    [KEY_DIGITS] = {GROUP_OUTPUT, "digits", EXPRESSION},
    [KEY_RANGE] = {GROUP_OUTPUT, "range", TAKES(LIST, "[low, high]")},
    /* In the order of `output_colormap`. */
    [KEY_COLORMAP] = {GROUP_OUTPUT, "colormap", CHOICE("sequential diverging grey gray")},

    [KEY_OVER_OP] = {GROUP_OVER, "op", CHOICE("mean std min max"), .flags = REQUIRED},
    [KEY_OVER_EVERY] = {GROUP_OVER, "every", EXPRESSION},
    [KEY_OVER_FROM] = {GROUP_OVER, "from", EXPRESSION},
};
/* clang-format on */

static const group_spec GROUPS[GROUP_COUNT] = {
    [GROUP_FILE] = {"file", "the top level", KEY_VERSION, KEY_JOBS, false},
    [GROUP_MACHINE] = {"machine", "the machine's configuration", KEY_MACHINE_BUDGET, KEY_CACHE_SIZE,
                       false},
    [GROUP_BUDGET] = {"budget", "a budget", KEY_TOTAL, KEY_BUILD, false},
    [GROUP_JOB] = {"job", "a job", KEY_NAME, KEY_JOB_BUDGET, false},
    [GROUP_CHECKPOINT] = {"checkpoint", "a checkpoint", KEY_CHECKPOINT_EVERY, KEY_KEEP, false},
    [GROUP_START] = {"start", "a start", KEY_START_JOB, KEY_START_STEP, true},
    [GROUP_RANGE] = {"range", "a sweep's range", KEY_RANGE_FROM, KEY_RANGE_STEP, false},
    [GROUP_DEFINE] = {"define", "a define", KEY_TEXT, KEY_TEXT, false},
    [GROUP_PARAM] = {"param", "a text param", KEY_PARAM_TEXT, KEY_PARAM_TEXT, false},
    [GROUP_PROGRAM] = {"program", "a program", KEY_PROGRAM_SOURCE, KEY_PROGRAM_OPTIONS, true},
    [GROUP_BUFFER] = {"buffer", "a buffer", KEY_TYPE, KEY_UNITS, false},
    [GROUP_STRUCT] = {"struct", "a struct", KEY_FIELDS, KEY_FIELDS, false},
    [GROUP_INPUT] = {"input", "an input", KEY_PATH, KEY_INPUT_COLUMNS, true},
    [GROUP_RANDOM] = {"random", "a random start", KEY_UNIFORM, KEY_SEED, true},
    [GROUP_STAGE] = {"stage", "a stage", KEY_FIRST_STAGE, KEY_STAGE_EVERY, true},
    [GROUP_ARGUMENT] = {"argument", "an argument", KEY_REINTERPRET, KEY_SAMPLER, true},
    [GROUP_SAMPLER] = {"sampler", "a sampler", KEY_FILTER, KEY_NORMALIZED, false},
    [GROUP_OUTPUT] = {"output", "an output", KEY_BUFFER, KEY_COLORMAP, false},
    [GROUP_OVER] = {"over", "a time average", KEY_OVER_OP, KEY_OVER_FROM, false},
};

const key_spec *key_spec_of(key_id key) {
    return &KEYS[key];
}

const group_spec *group_spec_of(key_group group) {
    return &GROUPS[group];
}

key_id key_find(key_group group, const char *name) {
    for (key_id key = GROUPS[group].first; key <= GROUPS[group].last; key++) {
        if (KEYS[key].name[0] == name[0] && strcmp(KEYS[key].name, name) == 0) {
            return key;
        }
    }
    return KEY_COUNT;
}

uint32_t word_index(const char *words, const char *word) {
    for (uint32_t index = 0; *words != '\0'; index++) {
        size_t length = strcspn(words, " ");
        if (strncasecmp(words, word, length) == 0 && word[length] == '\0') {
            return index;
        }
        words += length + (words[length] == ' ');
    }
    return NO_INDEX;
}
