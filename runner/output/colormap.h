/* The colours of pictures. Each map is a smooth path through Björn Ottosson's Oklab space, along
 * which lightness changes evenly, so equal steps in a value look like equal steps. */
#pragma once

#include "model/output_spec.h"

#define COLORMAP_LEVELS 256
#define COLORMAP_COUNT (COLORMAP_GREY + 1)

typedef struct {
    unsigned char rgb[COLORMAP_LEVELS][3];
} colormap;

void colormap_compute(output_colormap which, colormap *out);
