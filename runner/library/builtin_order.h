/* How an extract is cut into work for the built-in kernels. Pure arithmetic.
 *
 * The order of a reduction follows from the number of its terms alone:
 * 1. The terms are cut into chunks of equal length. Up to 65,536 terms make one chunk.
 * 2. A chunk's terms are dealt in turn to its lanes, and each lane combines its own in order.
 * 3. The upper half of the lanes is combined into the lower, until one is left.
 * 4. The totals of several chunks are the terms of one more chunk.
 * The device decides only who does which part: a GPU's items take a lane each, and a CPU's take a
 * whole chunk. */
#pragma once

#include "job/job.h"
#include "model/device_facts.h"

enum {

    BUILTIN_MAX_LANES = 256, /* which decides results */
    BUILTIN_MAX_TILE = 256,  /* where a group is one item */
    BUILTIN_MAX_GROUPS = 8192,
};

/* A view with its innermost axis first, and neighbouring axes merged where they can be. It has at
 * least one axis. This and `builtin_order` are laid out as in kernels/common.cl. */
typedef struct {
    int64_t offset;
    uint64_t rank;
    uint64_t extent[SHAPE_MAX_AXES];
    int64_t stride[SHAPE_MAX_AXES];
} builtin_walk;

/* One launch. */
typedef struct {
    builtin_walk kept, along;
    uint64_t first, count; /* which of the results */
    uint64_t to_index;     /* where the first goes */
    uint64_t length;       /* terms in a result */
    uint64_t chunks, chunk_length, lanes;
    uint64_t tile;          /* results in a task */
    uint64_t tasks;         /* each is the work of one group */
    uint64_t across;        /* neighbouring results lie nearer in memory than neighbouring terms */
    uint64_t from_partials; /* the terms are the totals of `chunk_length` chunks */
    uint64_t total_bytes;   /* of a partial result, at most */
} builtin_order;

/* The work-items of every group. */
uint64_t builtin_group_items(const device_facts *facts);

uint64_t builtin_chunk_count(uint64_t length);

/* Of a partial result, at most. */
uint32_t builtin_total_bytes(reduce_op op);

/* The launch that reads the buffer, for `count` results, at least one. */
builtin_order builtin_first_pass(const extract *how, uint64_t first, uint64_t count,
                                 uint64_t to_index, const device_facts *facts);

/* The launch that follows one with several chunks. */
builtin_order builtin_second_pass(const builtin_order *first_pass, const device_facts *facts);
