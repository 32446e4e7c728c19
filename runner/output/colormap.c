#include "output/colormap.h"

#include <math.h>
#include <string.h>

typedef struct {
    double lightness, chroma, hue_degrees;
} oklch;

/* Night blue, through purple, red and orange, to pale yellow. */
static oklch sequential(double t) {
    return (oklch){0.17 + 0.80 * t, 0.065 + 0.125 * sin(M_PI * t), 272 + 196 * t};
}

static oklch diverging(double t) {
    double away = fabs(2 * t - 1);
    double hue_degrees = t < 0.5 ? 238 + 24 * away : 48 - 26 * away;
    return (oklch){0.985 - 0.565 * away, 0.17 * sin(0.62 * M_PI * away), hue_degrees};
}

static double cube(double x) {
    return x * x * x;
}

/* False if sRGB lacks the colour. */
static bool to_linear_rgb(oklch colour, double rgb[3]) {
    double a = colour.chroma * cos(colour.hue_degrees * M_PI / 180);
    double b = colour.chroma * sin(colour.hue_degrees * M_PI / 180);
    double l = cube(colour.lightness + 0.3963377774 * a + 0.2158037573 * b);
    double m = cube(colour.lightness - 0.1055613458 * a - 0.0638541728 * b);
    double s = cube(colour.lightness - 0.0894841775 * a - 1.2914855480 * b);
    rgb[0] = 4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s;
    rgb[1] = -1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s;
    rgb[2] = -0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s;
    return fmin(rgb[0], fmin(rgb[1], rgb[2])) >= 0 && fmax(rgb[0], fmax(rgb[1], rgb[2])) <= 1;
}

static void to_srgb(oklch colour, unsigned char out[3]) {
    double rgb[3];
    while (!to_linear_rgb(colour, rgb)) {
        colour.chroma *= 0.99; /* ends, as every grey exists */
    }
    for (int i = 0; i < 3; i++) {
        double encoded =
            rgb[i] <= 0.0031308 ? 12.92 * rgb[i] : 1.055 * pow(rgb[i], 1 / 2.4) - 0.055;
        out[i] = (unsigned char)lround(255 * encoded);
    }
}

void colormap_compute(output_colormap which, colormap *out) {
    for (int level = 0; level < COLORMAP_LEVELS; level++) {
        double t = level / (COLORMAP_LEVELS - 1.0);
        switch (which) {
        case COLORMAP_SEQUENTIAL: to_srgb(sequential(t), out->rgb[level]); break;
        case COLORMAP_DIVERGING: to_srgb(diverging(t), out->rgb[level]); break;
        case COLORMAP_GREY: memset(out->rgb[level], level, sizeof out->rgb[level]); break;
        }
    }
}
