/* A PNG file for each frame, written by libpng a row at a time. */
#include "base/checked.h"
#include "output/picture.h"

#include <png.h>

/* libpng keeps up to four. */
#define LIBRARY_ROWS 5

static uint64_t own_bytes(const picture *p) {
    return capped_mul(p->width, p->channels * LIBRARY_ROWS);
}

static uint64_t workspace_bytes(const output_spec *output) {
    picture p = picture_of(output);
    return picture_workspace_bytes(&p, own_bytes(&p));
}

static uint64_t encoded_bytes(const output_spec *output, uint64_t frames) {
    picture p = picture_of(output);
    uint64_t plain_bytes = capped_mul(p.height, capped_add(capped_mul(p.width, p.channels), 1));
    return capped_mul(frames, capped_add(capped_add(plain_bytes, plain_bytes / 128), KIB));
}

/* What libpng calls -------------------------------------------------------------------------- */

static png_voidp take_from_pool(png_structp png, png_alloc_size_t size_bytes) {
    return picture_take(png_get_mem_ptr(png), size_bytes);
}

static void leave_in_pool(png_structp png, png_voidp piece) {
    (void)png;
    (void)piece;
}

static void give_up(png_structp png, png_const_charp message) {
    error_set(png_get_error_ptr(png), ERROR_SYSTEM, "libpng says: %s", message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

/* Encoding ----------------------------------------------------------------------------------- */

static bool write_png(png_structp png, png_infop info, const picture *p, FILE *out, error *err) {
    static const int colour_types[] = {
        [1] = PNG_COLOR_TYPE_GRAY, [3] = PNG_COLOR_TYPE_RGB, [4] = PNG_COLOR_TYPE_RGB_ALPHA};
    if (setjmp(png_jmpbuf(png)) != 0) {
        return false;
    }
    png_init_io(png, out);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_compression_level(png, PICTURE_COMPRESSION_LEVEL);
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB);
    png_set_IHDR(png, info, (png_uint_32)min_u64(p->width, UINT32_MAX),
                 (png_uint_32)min_u64(p->height, UINT32_MAX), 8, colour_types[p->channels],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE);
    png_write_info(png, info);
    for (uint64_t y = 0; y < p->height; y++) {
        const unsigned char *pixels = picture_row(p, y, err);
        if (pixels == NULL) {
            return false;
        }
        png_write_row(png, pixels);
    }
    png_write_end(png, NULL);
    return true;
}

static bool encode(const frame_part *frame, void *workspace, FILE *out, error *err) {
    picture p = picture_of(frame->output);
    if (!picture_start(&p, frame, workspace, own_bytes(&p), err)) {
        return false;
    }
    png_structp png = png_create_write_struct_2(PNG_LIBPNG_VER_STRING, err, give_up, ignore_warning,
                                                workspace, take_from_pool, leave_in_pool);
    png_infop info = png_create_info_struct(png);
    bool ok = info != NULL ? write_png(png, info, &p, out, err)
                           : fail(err, ERROR_SYSTEM, "libpng does not start");
    png_destroy_write_struct(&png, &info);
    return ok;
}

const output_format png_format = {
    .name = "png",
    .traits = FORMAT_IS_FOLDER | FORMAT_NEEDS_WHOLE_FRAMES | FORMAT_IS_PICTURE | FORMAT_IS_READABLE,
    .check = picture_check,
    .encode = encode,
    .encoded_bytes = encoded_bytes,
    .workspace_bytes = workspace_bytes,
    .prepare = picture_prepare,
};
