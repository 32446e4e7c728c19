/* Zarr, version 3: how an output is cut into chunks, and the JSON that describes it. It is a group,
 * because xarray opens nothing else, with an array of the output's name and one of the steps. */
#pragma once

#include "output/output_format.h"

#include <jansson.h>

#define ZARR_METADATA "zarr.json"
/* Higher levels take longer, and gain little on reals. */
#define ZARR_ZSTD_LEVEL 1

/* Each has a folder, and metadata in it. */
typedef enum { ZARR_VALUES, ZARR_STEPS, ZARR_GROUP, ZARR_NODE_COUNT } zarr_node;
#define ZARR_MOST_ARRAYS ZARR_GROUP

static inline uint32_t zarr_array_count(const output_spec *output) {
    return output->framed ? ZARR_MOST_ARRAYS : 1;
}

static inline bool zarr_has_node(const output_spec *output, zarr_node which) {
    return which != ZARR_STEPS || output->framed;
}

/* A chunk holds neighbouring values in C order: several small frames, or a part of a large one. So
 * chunks are filled one after another, and are numbered in that order. The cut depends on a frame's
 * type and shape alone, and a longer run has the same. */
typedef struct {
    const char *name;
    uint32_t rank;
    uint64_t extent[SHAPE_MAX_AXES + 1]; /* that of the frames is left 0 */
    uint64_t chunk[SHAPE_MAX_AXES + 1];
    uint64_t frame_bytes, chunk_bytes;
    uint64_t run_bytes; /* the whole of the axis that is cut; its last chunk may be short */
} zarr_array;

zarr_array zarr_array_of(const output_spec *output, zarr_node which);

/* The values that a chunk holds when it is whole. Zeros follow them, up to `chunk_bytes`. */
uint64_t zarr_chunk_value_bytes(const zarr_array *array, uint64_t index);

/* The chunks that the array's first bytes fill. `rest_bytes` gets what is left for the next. */
uint64_t zarr_whole_chunks(const zarr_array *array, uint64_t size_bytes, uint64_t *rest_bytes);

/* "c.3.0.0" */
type_text zarr_chunk_key(const zarr_array *array, uint64_t index);

/* Whether a name is a chunk's, of any array, and its place along the first axis. */
MUST_USE bool zarr_read_key(const char *name, uint64_t *first_index);

/* The most that chunks and metadata take on disk. */
uint64_t zarr_disk_bytes(const output_spec *output, uint64_t frames);

/* A new reference. The group's holds copies of the others, so one rename shows new frames. */
json_t *zarr_metadata(const output_spec *output, zarr_node which, uint64_t frames);

/* The same as text, in which the count of frames can change with no allocation. */
typedef struct {
    char *bytes;
    uint64_t size_bytes;
    char *counts[ZARR_MOST_ARRAYS];
} zarr_text;

uint64_t zarr_text_bytes(const output_spec *output, zarr_node which);
zarr_text zarr_text_new(const output_spec *output, zarr_node which, arena *a);
void zarr_text_set_frames(const zarr_text *metadata, uint64_t frames);
