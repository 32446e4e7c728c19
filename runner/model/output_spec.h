/* What an output's files look like: job/ describes it, and store/ writes it. */
#pragma once

#include "model/meaning.h"
#include "model/struct_type.h"

#include <string.h>

typedef struct output_format output_format; /* a row of the table of formats */

/* Perceptual from dark to light, diverging from blue through white to red, and grey. */
typedef enum { COLORMAP_SEQUENTIAL, COLORMAP_DIVERGING, COLORMAP_GREY } output_colormap;

/* A table whose cells are computed from its frames, which hold what the cells are made of. */
typedef struct output_columns {
    const char *const *names;
    uint32_t count;
    /* Allocates nothing, and may be called on any thread. NaN for a cell with no value. */
    number (*cell)(const struct output_columns *columns, uint32_t column, const void *frame,
                   uint64_t step);
} output_columns;

typedef struct {
    const char *name;
    const output_format *format;
    /* A frame is a packed array in C order. A vector's lanes are its last axis; in `raw`, an
     * uncut three-vector has all four. */
    scalar_type scalar;
    const struct_type *fields; /* or NULL. `shape` then counts structs, each of several `scalar` */
    shape shape;
    uint64_t frame_bytes;
    const output_columns *columns; /* or NULL; `shape` counts them. No record keeps it */
    uint64_t window_bytes;         /* what `over` adds to a checkpoint's state; 0 without it */
    bool is_complex;               /* the last axis, of two, is written as one complex number */
    array_meaning meaning;         /* no record keeps it; its axes are NULL where it is not known */
    bool is_companion; /* the job's `time` added it, beside another output. No record keeps it */
    bool framed;       /* frames stack on a new first axis; otherwise one array, after `finish` */
    bool lists_steps;  /* each frame comes with its step, as with `at`, `when` or `last` */
    uint64_t every; /* 0 where not given. Unless steps are listed, frame k is at from + k * every */
    uint64_t from;
    /* Pictures: a frame has two axes, or a third of three or four colours. */
    output_colormap colormap;
    bool has_range; /* otherwise each picture spans its own values */
    double low, high;
    uint32_t digits; /* the least that the step has in a frame's name; 0 for any */
} output_spec;

typedef struct {
    const output_spec *items;
    uint32_t count;
} output_list;

/* What a frame is an array of. */
static inline element_type output_element(const output_spec *spec) {
    return (element_type){spec->scalar, 1, spec->fields};
}

/* NULL if there is none. */
static inline const output_spec *output_list_find(output_list list, const char *name) {
    for (uint32_t i = 0; i < list.count; i++) {
        if (strcmp(list.items[i].name, name) == 0) {
            return &list.items[i];
        }
    }
    return NULL;
}
