/* Scalars that lie packed in a file, in either byte order and either order of axes, read in C order
 * as any type. */
#pragma once

#include "input/input_format.h"

typedef struct {
    scalar_type scalar;
    shape shape;
    uint64_t start_bytes;
    bool big_endian;
    bool fortran_order;
    bool is_complex; /* the last axis holds the two parts, which are neighbours in either order */
} array_layout;

/* The rest of an `input_format`'s `open`, once the file is known to hold the whole array. Returns
 * the state. */
void *array_open(const data_file *input, const array_layout *layout, scalar_type to, arena *a,
                 data_description *found);

/* Its `read` and its `check`, which reads nothing where every value must fit. */
MUST_USE bool array_read(void *state, uint64_t first, uint64_t count, void *out, error *err);
MUST_USE bool array_check(void *state, uint64_t first, uint64_t count, error *err);
