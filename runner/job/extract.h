/* Parts of a buffer, and reductions of them. */
#pragma once

#include "model/element.h"

/* Index i of a view's axis is index first + i * step of this axis of the buffer. */
typedef struct {
    int64_t axis, first, step;
} axis_source;

/* Some of a buffer's scalars, in C order: the one at indices i lies at
 * offset + sum(i[k] * stride[k]). Lanes are an axis like any other. Rank 0 is one scalar. */
typedef struct {
    shape shape;
    int64_t stride[SHAPE_MAX_AXES];
    int64_t offset;
    axis_source source[SHAPE_MAX_AXES]; /* not for the axes that are reduced */
} view;

typedef enum {
    REDUCE_NONE,
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_ABSMAX,
    REDUCE_NORM2,
    REDUCE_STD,
    REDUCE_ARGMIN,
    REDUCE_ARGMAX,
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
    const uint64_t
        *points; /* or NULL. With REDUCE_NONE: where each result lies; `kept` is packed */
} extract;

static inline uint64_t extract_points_bytes(const extract *how) {
    return how->points != NULL ? shape_count(&how->kept.shape) * sizeof *how->points : 0;
}

static inline bool reduce_op_finds(reduce_op op) {
    return op == REDUCE_ARGMIN || op == REDUCE_ARGMAX;
}

/* Whether the view's scalars follow each other in memory. */
bool view_is_contiguous(const view *v);
