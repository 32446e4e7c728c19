/* Every limit on what a user may bring. Past one, the refusal names it. */
#pragma once

#include "base/common.h"

/* The job file. */
#define LIMIT_JOB_FILE_BYTES (16 * MIB)
#define LIMIT_YAML_DEPTH 64
#define LIMIT_YAML_NODES 2000000 /* after aliases are expanded */
#define LIMIT_EXPRESSION_DEPTH 128
#define LIMIT_EXPRESSION_BYTES MIB
#define LIMIT_NUMBER_BYTES 400
#define LIMIT_JOBS 10000
#define LIMIT_SWEEP_POINTS 1000000 /* in a whole file */
#define LIMIT_SWEEP_PARAMS 50
#define LIMIT_JOB_LINKS 2000000 /* inputs from other jobs, over all jobs and points */
#define LIMIT_NAME_BYTES 200

/* One job. */
#define LIMIT_BUFFERS 4096
#define LIMIT_STAGES 16384
#define LIMIT_OUTPUTS 256
#define LIMIT_POINTS 65536           /* of one output, each lane counted */
#define LIMIT_COLUMNS 4096           /* likewise */
#define LIMIT_KEPT_CHECKPOINTS 10000 /* as a count; `all` has none */
#define LIMIT_REPEAT_DEPTH 16
#define LIMIT_STEP_DIGITS 19 /* in a name; no step has more */
#define LIMIT_AXES 8
#define LIMIT_STRUCT_BYTES (4 * KIB) /* of a buffer's element */
#define LIMIT_STRUCT_FIELDS 64
#define LIMIT_FIELD_NAME_BYTES 63
#define LIMIT_SHAPE_CHAIN 8 /* shapes that each need the shape of a buffer further down */

/* Kernel source. */
#define LIMIT_SOURCE_BYTES (64 * MIB) /* after includes are expanded */
#define LIMIT_PROGRAMS 256
#define LIMIT_INCLUDE_DEPTH 64
#define LIMIT_INCLUDES 10000
#define LIMIT_KERNEL_ARGUMENTS 256
#define LIMIT_SORTED_WITH 256
#define LIMIT_ARGUMENT_BYTES (4 * KIB) /* of a struct that is passed by value */

/* Data files. */
#define LIMIT_TABLE_HEADER_LINES 1000 /* of text above the numbers, comments aside */
#define LIMIT_TABLE_COLUMNS 4096      /* that `columns` chooses */
#define LIMIT_PATTERN_FILES 10000000
#define LIMIT_PICTURE_SIDE 1000000
#define LIMIT_PICTURE_BAND_BYTES (4 * GIB) /* a TIFF file's strip, tile or row of tiles */

/* The machine. */
#define LIMIT_DEVICES 64
#define LIMIT_PARALLEL 256
#define LIMIT_PATH_BYTES 4096
