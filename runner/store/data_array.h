/* Scalars that lie packed in a file, in either byte order and either order of axes, read in C order
 * as any type. */
#pragma once

#include "base/arena.h"
#include "base/element.h"
#include "store/data_file.h"

typedef struct {
    scalar_type scalar;
    shape shape;
    uint64_t start_bytes;
    bool big_endian;
    bool fortran_order;
    bool is_complex; /* the last axis holds the two parts, which are neighbours in either order */
} array_layout;

typedef struct array_reader array_reader;

/* The file must hold the whole array, and outlive the reader. */
array_reader *array_reader_new(const data_file *input, const array_layout *layout, scalar_type to,
                               arena *a);

MUST_USE bool array_read(array_reader *r, uint64_t first, uint64_t count, void *out, error *err);

/* Fails if a value in that range does not fit. Reads nothing where every value must. */
MUST_USE bool array_check(array_reader *r, uint64_t first, uint64_t count, error *err);
