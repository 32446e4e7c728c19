/* A frame as rows of 8-bit pixels, for any format of pictures. */
#pragma once

#include "output/colormap.h"
#include "output/output_format.h"

#define PICTURE_COMPRESSION_LEVEL 3

typedef struct {
    uint64_t height, width;
    uint64_t depth;      /* values a pixel: 1, 3 or 4 */
    uint64_t channels;   /* bytes a pixel: grey, RGB or RGBA */
    uint64_t row_bytes;  /* of values */
    uint64_t room_bytes; /* for a row of values and one of pixels */
    /* From `picture_start`. */
    const frame_part *frame;
    const colormap *map;
    unsigned char *room;
    double low, high;
} picture;

/* A format's `check`. */
MUST_USE bool picture_check(const output_spec *output, error *err);

picture picture_of(const output_spec *output);

/* Of the bytes that a file of it holds. */
static inline shape picture_stored_shape(const picture *p) {
    return p->channels > 1 ? (shape){3, {p->height, p->width, p->channels}}
                           : (shape){2, {p->height, p->width}};
}

/* A format's `workspace_bytes` and `prepare`. Nothing may allocate while a job runs, so the
 * workspace has a pool, with room for zlib and for the format's `own_bytes`. */
uint64_t picture_workspace_bytes(const picture *p, uint64_t own_bytes);
void picture_prepare(void *workspace);

/* Chooses the range of a whole frame, and empties the pool. */
MUST_USE bool picture_start(picture *p, const frame_part *frame, void *workspace,
                            uint64_t own_bytes, error *err);

/* From the pool, until the next picture. NULL once it is used up. */
void *picture_take(void *workspace, uint64_t size_bytes);

/* The pixels of a row, until the next call. NULL on failure. */
const unsigned char *picture_row(const picture *p, uint64_t y, error *err);
