/* What the formats of pictures share: values that are decoded a band of rows at a time, read as any
 * type. A format's state begins with a `picture_rows`, so these serve as its operations. */
#pragma once

#include "input/input_format.h"

typedef struct {
    uint64_t pages, height, width, channels;
    scalar_type scalar;
} picture_size;

typedef struct picture_rows picture_rows;

struct picture_rows {
    const data_file *input;
    arena *arena;
    scalar_type to;
    uint64_t most_bytes; /* that `check` may take; 0 for any */

    /* The format's `open` sets these. */
    picture_size size;
    uint64_t band_bytes, work_bytes;
    /* Fills the band with rows that include this one, counted through all pages. */
    bool (*decode)(picture_rows *p, uint64_t row, error *err);

    uint8_t *band, *work; /* NULL until it is ready */
    uint64_t first_row, row_count;
};

picture_rows picture_rows_start(const data_file *input, const data_request *request, arena *a);

uint64_t picture_row_bytes(const picture_size *size);

/* Refuses a stated size that is past the limits. */
MUST_USE bool picture_check_size(const picture_rows *p, const picture_size *size, error *err);

/* [height, width], with an axis before them for several pages, and one behind for several
 * channels. */
shape picture_shape(const picture_size *size);

/* Ends a format's `open`. `state_bytes` is what that has taken from the arena. */
void picture_describe(const picture_rows *p, uint64_t state_bytes, data_description *found);

void picture_ready(void *state);
MUST_USE bool picture_read(void *state, uint64_t first, uint64_t count, void *out, error *err);

/* Decodes nothing where every value must fit. */
MUST_USE bool picture_check_values(void *state, uint64_t first, uint64_t count, error *err);
