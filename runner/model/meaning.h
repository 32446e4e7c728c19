/* What an array's numbers mean, and the time at each step. None of it decides a result. */
#pragma once

#include "model/element.h"

typedef struct {
    const char *name;
    const char *units;    /* NULL where not given */
    bool has_coordinates; /* element k lies at origin + k * spacing; otherwise those give its index
                           */
    bool is_lanes;
    double origin, spacing;
} axis_meaning;

typedef struct {
    const axis_meaning *axes; /* one for each axis, a vector's lanes included */
    const char *units;        /* of the values; NULL where not given */
} array_meaning;

typedef struct {
    const char *name; /* of the var, or "time"; NULL for a job without `time` */
    bool is_steady;   /* after s steps it is start + s * per_step */
    double start, per_step;
    /* Otherwise these outputs hold it, at the steps of the other outputs' frames. */
    const uint32_t *outputs;
    uint32_t output_count;
} time_meaning;
