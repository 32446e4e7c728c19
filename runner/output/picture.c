#include "output/picture.h"

#include "base/checked.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* zlib's window and tables take 262 KiB, and zlib-ng's 390 KiB. */
#define LIBRARY_BYTES (448 * KIB)
#define POOL_ALIGNMENT 16

typedef struct {
    colormap maps[COLORMAP_COUNT];
    uint64_t used_bytes, pool_bytes;
    _Alignas(POOL_ALIGNMENT) unsigned char pool[];
} picture_workspace;

bool picture_check(const output_spec *output, error *err) {
    const shape *s = &output->shape;
    bool has_colours = s->rank == 3 && (s->extent[2] == 3 || s->extent[2] == 4);
    return ((s->rank == 2 || has_colours) && shape_count(s) > 0)
           || fail(err, ERROR_INPUT,
                   "a picture needs two axes, or a third of 3 or 4 colours, and this is %s; "
                   "cut it with \"slice\", or with \"reduce\" and \"axis\"",
                   array_name((element_type){output->scalar, .lanes = 1}, s).text);
}

picture picture_of(const output_spec *output) {
    const shape *s = &output->shape;
    picture p = {.height = s->extent[0], .width = s->extent[1]};
    p.depth = s->rank > 2 ? s->extent[2] : 1;
    p.channels = p.depth == 1 && output->colormap != COLORMAP_GREY ? 3 : p.depth;
    p.row_bytes = capped_mul(p.width, p.depth * scalar_bytes(output->scalar));
    p.room_bytes = capped_add(p.row_bytes, capped_mul(p.width, p.channels));
    return p;
}

uint64_t picture_workspace_bytes(const picture *p, uint64_t own_bytes) {
    return capped_add(capped_add(sizeof(picture_workspace) + LIBRARY_BYTES, p->room_bytes),
                      own_bytes);
}

void picture_prepare(void *workspace) {
    picture_workspace *w = workspace;
    for (output_colormap map = 0; map < COLORMAP_COUNT; map++) {
        colormap_compute(map, &w->maps[map]);
    }
}

void *picture_take(void *workspace, uint64_t size_bytes) {
    picture_workspace *w = workspace;
    uint64_t taken_bytes = round_up(size_bytes, POOL_ALIGNMENT);
    if (taken_bytes > w->pool_bytes - w->used_bytes) {
        return NULL;
    }
    w->used_bytes += taken_bytes;
    return w->pool + w->used_bytes - taken_bytes;
}

static const unsigned char *values_of_row(const picture *p, uint64_t y, error *err) {
    return frame_read(p->frame, y * p->row_bytes, p->row_bytes, p->room, err);
}

static bool span_own_values(picture *p, error *err) {
    scalar_type scalar = p->frame->output->scalar;
    uint32_t value_bytes = scalar_bytes(scalar);
    p->low = DBL_MAX;
    p->high = -DBL_MAX;
    for (uint64_t y = 0; y < p->height; y++) {
        const unsigned char *row = values_of_row(p, y, err);
        if (row == NULL) {
            return false;
        }
        for (uint64_t at = 0; at < p->row_bytes; at += value_bytes) {
            double value = number_as_real(scalar_load(scalar, row + at));
            p->low = value < p->low && isfinite(value) ? value : p->low;
            p->high = value > p->high && isfinite(value) ? value : p->high;
        }
    }
    if (p->low > p->high) {
        p->low = p->high = 0;
    }
    return true;
}

bool picture_start(picture *p, const frame_part *frame, void *workspace, uint64_t own_bytes,
                   error *err) {
    const output_spec *output = frame->output;
    picture_workspace *w = workspace;
    w->pool_bytes = picture_workspace_bytes(p, own_bytes) - sizeof *w;
    w->used_bytes = 0;
    p->frame = frame;
    p->map = p->channels != p->depth ? &w->maps[output->colormap] : NULL;
    p->room = picture_take(w, p->room_bytes);
    if (output->has_range || (p->depth > 1 && output->scalar == SCALAR_UCHAR)) {
        p->low = output->has_range ? output->low : 0;
        p->high = output->has_range ? output->high : UINT8_MAX;
        return true;
    }
    if (!span_own_values(p, err)) {
        return false;
    }
    if (p->depth == 1 && output->colormap == COLORMAP_DIVERGING) {
        double reach = fmax(fabs(p->low), fabs(p->high));
        p->high = reach > 0 ? reach : 1;
        p->low = -p->high;
    }
    return true;
}

/* Halves keep the widest range finite. NaN, and the value of an empty range, give 0. */
static unsigned char level_of(const picture *p, double value) {
    double share = (value / 2 - p->low / 2) / (p->high / 2 - p->low / 2);
    if (share >= 1) {
        return UINT8_MAX;
    }
    return share > 0 ? (unsigned char)lrint(share * UINT8_MAX) : 0;
}

static void paint_row(const picture *p, const unsigned char *row, unsigned char *out) {
    static const unsigned char not_a_number[3] = {0, 200, 80}; /* in neither map */
    scalar_type scalar = p->frame->output->scalar;
    uint32_t value_bytes = scalar_bytes(scalar);
    const colormap *map = p->map;
    for (uint64_t at = 0; at < p->row_bytes; at += value_bytes) {
        double value = number_as_real(scalar_load(scalar, row + at));
        if (map == NULL) {
            *out++ = level_of(p, value);
        } else {
            out = mempcpy(out, isnan(value) ? not_a_number : map->rgb[level_of(p, value)], 3);
        }
    }
}

const unsigned char *picture_row(const picture *p, uint64_t y, error *err) {
    const unsigned char *values = values_of_row(p, y, err);
    if (values == NULL) {
        return NULL;
    }
    paint_row(p, values, p->room + p->row_bytes);
    return p->room + p->row_bytes;
}
