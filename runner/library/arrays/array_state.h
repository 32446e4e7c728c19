/* What the files of this folder share. */
#pragma once

#include "device/device.h"
#include "job/job.h"
#include "library/arrays/array_text.h"

typedef struct arrays arrays;

/* The stages of a job share these, but for the edges, of which each histogram has its own part. */
typedef enum {
    SPACE_SCAN_TOTALS,
    SPACE_SORT_COUNTS,
    SPACE_SORT_COPY,
    SPACE_SORT_VALUES,
    SPACE_SORT_ORDER,
    SPACE_HISTOGRAM_EDGES,
    SPACE_HISTOGRAM_TABLES,
    ARRAY_SPACE_COUNT,
} array_space;

/* Where a histogram's edges lie, and how to guess a value's slot among them. */
typedef struct {
    uint64_t edges_at, top_slot;
    uint64_t origin, low, scale;
} histogram_guide;

struct arrays {
    const job *job;
    const device_facts *facts;
    uint64_t items; /* in every work-group */
    arena *arena;
    array_variant *variants;
    uint32_t variant_count;
    uint64_t space_bytes[ARRAY_SPACE_COUNT];
    /* Once open. */
    device *device;
    device_kernel **kernels; /* by variant */
    device_memory *spaces[ARRAY_SPACE_COUNT];
    histogram_guide *guides; /* by stage id */
};

/* array_state.c */
void arrays_need_kernel(arrays *all, array_variant variant);
void arrays_need_space(arrays *all, array_space space, uint64_t bytes);

/* A work-group for each task, and no launch for none. A memory that is NULL is not touched. */
MUST_USE bool arrays_launch(arrays *all, array_variant variant, uint64_t tasks, const void *order,
                            device_memory *const *memories, error *err);

/* Each kind, in array_KIND.c, asks for its kernels and spaces. */
void scan_needs(arrays *all, const job_stage *stage);
void sort_needs(arrays *all, const job_stage *stage);
void histogram_needs(arrays *all, const job_stage *stage);

/* histogram_edges.c: the least rank of each of `bins + 2` slots, and one more. */
#define HISTOGRAM_EDGE_COUNT(bins) ((bins) + 3)
histogram_guide histogram_edges(const arrays *all, const job_stage *stage, uint64_t *edges);
