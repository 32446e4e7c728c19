#include "store/png_writer.h"

#include "base/checked.h"
#include "store/colormap.h"

#include <float.h>
#include <math.h>
#include <png.h>
#include <string.h>

#define BUFFER_BYTES (32 * KIB)
/* zlib's window and tables take 262 KiB, and zlib-ng's 390 KiB. libpng keeps up to four rows. */
#define POOL_BYTES (448 * KIB)
#define POOL_ROWS 5
#define POOL_ALIGNMENT 16
#define MOST_CHANNELS 4
#define COMPRESSION_LEVEL 3
#define MAP_COUNT (COLORMAP_GREY + 1)

struct png_writer {
    colormap maps[MAP_COUNT];
    unsigned char *values; /* a row from a spool */
    unsigned char *pixels;
    unsigned char *pool;
    uint64_t pool_bytes;
    uint64_t pool_used_bytes;
    unsigned char buffer[BUFFER_BYTES];
    uint64_t buffered_bytes;
    stream *to;
    error *err;
};

/* A frame on its way to being a picture. */
typedef struct {
    const output_spec *output;
    png_frame frame;
    uint64_t height, width;
    uint64_t depth; /* values a pixel: 1, 3 or 4 */
    uint64_t row_bytes;
    double low, high;
} picture;

typedef struct {
    uint64_t values_bytes, pixels_bytes, pool_bytes;
} row_room;

static picture picture_of(const output_spec *output) {
    const shape *s = &output->shape;
    picture p = {.output = output, .height = s->extent[0], .width = s->extent[1]};
    p.depth = s->rank > 2 ? s->extent[2] : 1;
    p.row_bytes = capped_mul(p.width, p.depth * scalar_bytes(output->scalar));
    return p;
}

static uint64_t channels_of(const picture *p) {
    return p->depth == 1 && p->output->colormap != COLORMAP_GREY ? 3 : p->depth;
}

static row_room room_for(const output_spec *outputs, uint32_t output_count) {
    row_room room = {0};
    for (uint32_t i = 0; i < output_count; i++) {
        if (outputs[i].format == FORMAT_PNG) {
            picture p = picture_of(&outputs[i]);
            room.values_bytes = max_u64(room.values_bytes, p.row_bytes);
            room.pixels_bytes = max_u64(room.pixels_bytes, capped_mul(p.width, MOST_CHANNELS));
        }
    }
    room.pool_bytes = capped_add(POOL_BYTES, capped_mul(room.pixels_bytes, POOL_ROWS));
    return room;
}

uint64_t png_writer_memory_bytes(const output_spec *outputs, uint32_t output_count) {
    row_room room = room_for(outputs, output_count);
    return capped_add(capped_add(room.values_bytes, room.pixels_bytes),
                      capped_add(room.pool_bytes, sizeof(png_writer)));
}

png_writer *png_writer_new(const output_spec *outputs, uint32_t output_count, arena *a) {
    row_room room = room_for(outputs, output_count);
    png_writer *w = ARENA_NEW(a, png_writer);
    w->values = arena_alloc(a, room.values_bytes, 1);
    w->pixels = arena_alloc(a, room.pixels_bytes, 1);
    w->pool = arena_alloc(a, room.pool_bytes, 1);
    w->pool_bytes = room.pool_bytes;
    for (output_colormap map = 0; map < MAP_COUNT; map++) {
        colormap_compute(map, &w->maps[map]);
    }
    return w;
}

uint64_t png_writer_disk_bytes(const output_spec *output) {
    picture p = picture_of(output);
    uint64_t plain_bytes =
        capped_mul(p.height, capped_add(capped_mul(p.width, channels_of(&p)), 1));
    return capped_add(capped_add(plain_bytes, plain_bytes / 128), KIB);
}

/* Values to pixels --------------------------------------------------------------------------- */

static bool get_row(png_writer *w, const picture *p, uint64_t y, const unsigned char **row) {
    if (p->frame.bytes != NULL) {
        *row = p->frame.bytes + y * p->row_bytes;
        return true;
    }
    *row = w->values;
    return file_read_at(p->frame.spool, w->values, p->row_bytes, y * p->row_bytes, w->err);
}

static bool span_own_values(png_writer *w, picture *p) {
    scalar_type scalar = p->output->scalar;
    uint32_t value_bytes = scalar_bytes(scalar);
    p->low = DBL_MAX;
    p->high = -DBL_MAX;
    for (uint64_t y = 0; y < p->height; y++) {
        const unsigned char *row = NULL;
        if (!get_row(w, p, y, &row)) {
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

static bool choose_range(png_writer *w, picture *p) {
    if (p->output->has_range || (p->depth > 1 && p->output->scalar == SCALAR_UCHAR)) {
        p->low = p->output->has_range ? p->output->low : 0;
        p->high = p->output->has_range ? p->output->high : UINT8_MAX;
        return true;
    }
    if (!span_own_values(w, p)) {
        return false;
    }
    if (p->depth == 1 && p->output->colormap == COLORMAP_DIVERGING) {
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

static void paint_row(png_writer *w, const picture *p, const unsigned char *row) {
    static const unsigned char not_a_number[3] = {0, 200, 80}; /* in neither map */
    scalar_type scalar = p->output->scalar;
    uint32_t value_bytes = scalar_bytes(scalar);
    const colormap *map = channels_of(p) != p->depth ? &w->maps[p->output->colormap] : NULL;
    unsigned char *out = w->pixels;
    for (uint64_t at = 0; at < p->row_bytes; at += value_bytes) {
        double value = number_as_real(scalar_load(scalar, row + at));
        if (map == NULL) {
            *out++ = level_of(p, value);
        } else {
            out = mempcpy(out, isnan(value) ? not_a_number : map->rgb[level_of(p, value)], 3);
        }
    }
}

/* What libpng calls -------------------------------------------------------------------------- */

static png_voidp take_from_pool(png_structp png, png_alloc_size_t size_bytes) {
    png_writer *w = png_get_mem_ptr(png);
    uint64_t taken_bytes = round_up(size_bytes, POOL_ALIGNMENT);
    if (taken_bytes > w->pool_bytes - w->pool_used_bytes) {
        return NULL;
    }
    w->pool_used_bytes += taken_bytes;
    return w->pool + w->pool_used_bytes - taken_bytes;
}

static void leave_in_pool(png_structp png, png_voidp piece) {
    (void)png;
    (void)piece;
}

static void give_up(png_structp png, png_const_charp message) {
    const png_writer *w = png_get_error_ptr(png);
    error_set(w->err, ERROR_SYSTEM, "cannot make %s: libpng says: %s", w->to->path, message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static void flush_buffer(png_structp png) {
    png_writer *w = png_get_io_ptr(png);
    if (!stream_append(w->to, w->buffer, w->buffered_bytes, w->err)) {
        png_longjmp(png, 1);
    }
    w->buffered_bytes = 0;
}

static void buffer_bytes(png_structp png, png_bytep bytes, size_t size_bytes) {
    png_writer *w = png_get_io_ptr(png);
    for (uint64_t done = 0; done < size_bytes;) {
        uint64_t taken_bytes = min_u64(size_bytes - done, BUFFER_BYTES - w->buffered_bytes);
        memcpy(w->buffer + w->buffered_bytes, bytes + done, taken_bytes);
        w->buffered_bytes += taken_bytes;
        done += taken_bytes;
        if (w->buffered_bytes == BUFFER_BYTES) {
            flush_buffer(png);
        }
    }
}

/* Encoding ----------------------------------------------------------------------------------- */

static bool encode(png_writer *w, png_structp png, png_infop info, const picture *p) {
    static const int colour_types[] = {
        [1] = PNG_COLOR_TYPE_GRAY, [3] = PNG_COLOR_TYPE_RGB, [4] = PNG_COLOR_TYPE_RGB_ALPHA};
    png_set_write_fn(png, w, buffer_bytes, flush_buffer);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_compression_level(png, COMPRESSION_LEVEL);
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB);
    png_set_IHDR(png, info, (png_uint_32)min_u64(p->width, UINT32_MAX),
                 (png_uint_32)min_u64(p->height, UINT32_MAX), 8, colour_types[channels_of(p)],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE);
    png_write_info(png, info);
    for (uint64_t y = 0; y < p->height; y++) {
        const unsigned char *row = NULL;
        if (!get_row(w, p, y, &row)) {
            return false;
        }
        paint_row(w, p, row);
        png_write_row(png, w->pixels);
    }
    png_write_end(png, NULL);
    flush_buffer(png);
    return true;
}

static bool try_to_encode(png_writer *w, png_structp png, png_infop info, const picture *p) {
    if (setjmp(png_jmpbuf(png)) != 0) {
        return false;
    }
    return encode(w, png, info, p);
}

bool png_write_frame(png_writer *w, const output_spec *output, png_frame frame, stream *to,
                     error *err) {
    picture p = picture_of(output);
    p.frame = frame;
    w->to = to;
    w->err = err;
    w->pool_used_bytes = w->buffered_bytes = 0;
    if (!choose_range(w, &p)) {
        return false;
    }
    png_structp png = png_create_write_struct_2(PNG_LIBPNG_VER_STRING, w, give_up, ignore_warning,
                                                w, take_from_pool, leave_in_pool);
    png_infop info = png_create_info_struct(png);
    bool ok = info != NULL
                  ? try_to_encode(w, png, info, &p)
                  : fail(err, ERROR_SYSTEM, "cannot make %s: libpng does not start", to->path);
    png_destroy_write_struct(&png, &info);
    return ok;
}
