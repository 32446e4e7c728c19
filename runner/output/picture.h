/* A frame as rows of 8-bit pixels, for any format of pictures. */
#pragma once

#include "output/colormap.h"
#include "output/output_format.h"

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

/* Chooses the range of a whole frame. `maps` has one for each `output_colormap`. */
MUST_USE bool picture_start(picture *p, const frame_part *frame, const colormap *maps, void *room,
                            error *err);

/* The pixels of a row, until the next call. NULL on failure. */
const unsigned char *picture_row(const picture *p, uint64_t y, error *err);
