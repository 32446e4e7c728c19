/* PNG pictures, decoded by libpng to the values that they store. A palette gives its colours. */
#include "base/checked.h"
#include "base/units.h"
#include "input/picture_rows.h"

#include <png.h>
#include <string.h>
#include <zlib.h>

#define SIGNATURE "\x89PNG\r\n\x1A\n"
#define WINDOW_BYTES (32 * KIB)
/* libpng's own structures; then zlib's, and the compressed bytes on their way there. */
#define HEADER_POOL_BYTES (16 * KIB)
#define INFLATING_BYTES (96 * KIB)
/* It keeps two rows, each with room for the deepest pixel that it may make on the way. */
#define LIBRARY_BYTES_PER_COLUMN 16
#define POOL_ALIGNMENT 16
/* Deflate packs no more bytes than this into one. */
#define MOST_PACKING 1032

enum { SIGNATURE_BYTES = sizeof SIGNATURE - 1, WORD_BYTES = 4 };

typedef struct {
    picture_rows rows;
    png_structp png; /* NULL unless it stands before `next_row` */
    uint64_t next_row;
    bool is_interlaced;
    error *err;
    bool has_failed; /* and `err` says why */
    /* Nothing may allocate while a job runs, so libpng takes its memory from here. */
    uint8_t *pool;
    uint64_t pool_bytes, used_bytes;
    uint64_t position, window_start, window_bytes;
    uint8_t window[WINDOW_BYTES];
} png_reader;

/* The file's bytes --------------------------------------------------------------------------- */

/* Up to `*size_bytes` of those that follow, and at least one; NULL on failure. */
static const uint8_t *next_bytes(png_reader *r, uint64_t *size_bytes, error *err) {
    const data_file *input = r->rows.input;
    if (r->position - r->window_start >= r->window_bytes) {
        uint64_t length = min_u64(WINDOW_BYTES, input->size_bytes - r->position);
        r->window_bytes = 0;
        if (length == 0 ? !fail_in_file(err, input->path,
                                        "the file is cut short: it ends after %s bytes, inside the "
                                        "picture. Copy or save it again",
                                        format_count(input->size_bytes).text)
                        : !data_file_stream(input, r->position, r->window, length, err)) {
            return NULL;
        }
        r->window_start = r->position;
        r->window_bytes = length;
    }
    uint64_t skipped = r->position - r->window_start;
    *size_bytes = min_u64(*size_bytes, r->window_bytes - skipped);
    r->position += *size_bytes;
    return r->window + skipped;
}

static bool take_bytes(png_reader *r, uint8_t *out, uint64_t size_bytes, error *err) {
    for (uint64_t done = 0, length = 0; done < size_bytes; done += length) {
        length = size_bytes - done;
        const uint8_t *bytes = next_bytes(r, &length, err);
        if (bytes == NULL) {
            return false;
        }
        memcpy(out + done, bytes, length);
    }
    return true;
}

/* What libpng calls -------------------------------------------------------------------------- */

static png_voidp take_from_pool(png_structp png, png_alloc_size_t size_bytes) {
    png_reader *r = png_get_mem_ptr(png);
    uint64_t taken_bytes = round_up(size_bytes, POOL_ALIGNMENT);
    if (taken_bytes > r->pool_bytes - r->used_bytes) {
        return NULL;
    }
    r->used_bytes += taken_bytes;
    return r->pool + r->used_bytes - taken_bytes;
}

static void leave_in_pool(png_structp png, png_voidp piece) {
    (void)png;
    (void)piece;
}

static void give_up(png_structp png, png_const_charp message) {
    png_reader *r = png_get_error_ptr(png);
    if (!r->has_failed) {
        error_set_at(r->err, (source_place){.file = r->rows.input->path},
                     "the picture is damaged (%s). Copy or save it again", message);
    }
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static void give_bytes(png_structp png, png_bytep out, size_t size_bytes) {
    png_reader *r = png_get_io_ptr(png);
    r->has_failed = !take_bytes(r, out, size_bytes, r->err);
    if (r->has_failed) {
        png_error(png, "");
    }
}

/* Decoding ----------------------------------------------------------------------------------- */

/* Whatever libpng held before is forgotten with the pool. */
static bool start_library(png_reader *r, uint8_t *pool, uint64_t pool_bytes, error *err) {
    r->pool = pool;
    r->pool_bytes = pool_bytes;
    r->used_bytes = r->position = r->next_row = 0;
    r->png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, r, give_up, ignore_warning, r,
                                      take_from_pool, leave_in_pool);
    return r->png != NULL || fail(err, ERROR_SYSTEM, "libpng does not start");
}

/* The sums are checked before the job starts, and not again. Gamma, profiles and text are passed
 * over. */
static png_infop read_header(png_reader *r) {
    png_structp png = r->png;
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, r, give_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_chunk_malloc_max(png, 0);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    png_read_info(png, info);
    return info;
}

/* Gives the number of passes over the rows. */
static int begin_rows(png_reader *r) {
    png_structp png = r->png;
    png_infop info = read_header(r);
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) {
        png_set_palette_to_rgb(png);
    }
    png_set_packing(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (png_get_rowbytes(png, info) != picture_row_bytes(&r->rows.size)) {
        png_error(png, "its size has changed");
    }
    return passes;
}

static void read_rows(png_reader *r, uint64_t row) {
    picture_rows *p = &r->rows;
    int passes = r->next_row == 0 ? begin_rows(r) : 1;
    if (!r->is_interlaced) {
        for (; r->next_row <= row; r->next_row++) {
            png_read_row(r->png, p->band, NULL);
        }
    }
    for (int pass = 0; r->is_interlaced && pass < passes; pass++) {
        for (r->next_row = 0; r->next_row < p->size.height; r->next_row++) {
            png_read_row(r->png, p->band + r->next_row * picture_row_bytes(&p->size), NULL);
        }
    }
    p->first_row = r->is_interlaced ? 0 : row;
    p->row_count = r->next_row - p->first_row;
}

static bool decode(picture_rows *p, volatile uint64_t row, error *err) {
    png_reader *r = (png_reader *)p;
    r->err = err;
    if ((r->png == NULL || row < r->next_row) && !start_library(r, p->work, p->work_bytes, err)) {
        return false;
    }
    if (setjmp(png_jmpbuf(r->png)) != 0) {
        r->png = NULL;
        return false;
    }
    read_rows(r, row);
    return true;
}

/* Opening ------------------------------------------------------------------------------------ */

static void size_decoder(png_reader *r) {
    picture_rows *p = &r->rows;
    p->band_bytes = capped_mul(picture_row_bytes(&p->size), r->is_interlaced ? p->size.height : 1);
    p->work_bytes = HEADER_POOL_BYTES + INFLATING_BYTES + p->size.width * LIBRARY_BYTES_PER_COLUMN;
    p->decode = decode;
}

/* Gives the bytes that the rows take before they are compressed. */
static uint64_t read_size(png_reader *r) {
    png_structp png = r->png;
    png_infop info = read_header(r);
    bool has_palette = png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE;
    r->is_interlaced = png_get_interlace_type(png, info) != PNG_INTERLACE_NONE;
    r->rows.size = (picture_size){
        .pages = 1,
        .height = png_get_image_height(png, info),
        .width = png_get_image_width(png, info),
        .channels = has_palette ? 3U + (png_get_valid(png, info, PNG_INFO_tRNS) != 0)
                                : png_get_channels(png, info),
        .scalar = png_get_bit_depth(png, info) == 16 ? SCALAR_USHORT : SCALAR_UCHAR,
    };
    return capped_mul(png_get_rowbytes(png, info), r->rows.size.height);
}

static bool describe(png_reader *r, uint64_t *plain_bytes) {
    if (setjmp(png_jmpbuf(r->png)) != 0) {
        return false;
    }
    *plain_bytes = read_size(r);
    return true;
}

static bool check_signature(png_reader *r, error *err) {
    const data_file *input = r->rows.input;
    uint8_t first[SIGNATURE_BYTES];
    uint64_t length = min_u64(sizeof first, input->size_bytes);
    return take_bytes(r, first, length, err)
           && ((length > 0 && memcmp(first, SIGNATURE, length) == 0)
               || fail_in_file(err, input->path, "this is not a PNG picture: %s",
                               length == 0 ? "it is empty" : "it does not begin as one"));
}

static bool open_png(const data_file *input, const data_request *request, arena *a,
                     data_description *found, void **state, error *err) {
    png_reader *r = *state = ARENA_NEW(a, png_reader);
    r->rows = picture_rows_start(input, request, a);
    r->err = err;
    _Alignas(POOL_ALIGNMENT) uint8_t pool[HEADER_POOL_BYTES];
    uint64_t plain_bytes = 0;
    bool ok = check_signature(r, err) && start_library(r, pool, sizeof pool, err)
              && describe(r, &plain_bytes) && picture_check_size(&r->rows, &r->rows.size, err);
    r->png = NULL;
    r->pool = NULL;
    size_decoder(r);
    picture_describe(&r->rows, sizeof *r, found);
    return ok
           && (plain_bytes / MOST_PACKING <= input->size_bytes
               || fail_in_file(err, input->path,
                               "the file is cut short or damaged: it says that it is %s pixels "
                               "wide and %s high, which its %s bytes cannot hold",
                               format_count(r->rows.size.width).text,
                               format_count(r->rows.size.height).text,
                               format_count(input->size_bytes).text));
}

data_room png_room_of(uint64_t width, uint64_t channels) {
    png_reader r = {.rows.size = {1, 1, width, channels, SCALAR_UCHAR}};
    data_description found;
    size_decoder(&r);
    picture_describe(&r.rows, sizeof r, &found);
    return found.room;
}

/* Checking ----------------------------------------------------------------------------------- */

/* A chunk is its length, its name, its bytes, and a sum of those two. Viewers let the sum of one
 * that the pixels do not need be wrong. */
static bool check_chunk(png_reader *r, bool *is_last, error *err) {
    const char *path = r->rows.input->path;
    uint64_t start = r->position;
    uint8_t head[2 * WORD_BYTES], stored[WORD_BYTES];
    const uint8_t *name = head + WORD_BYTES;
    if (!take_bytes(r, head, sizeof head, err)) {
        return false;
    }
    uLong sum = crc32(0, name, WORD_BYTES);
    for (uint64_t left = png_get_uint_32(head), length = left; left > 0; length = left -= length) {
        const uint8_t *bytes = next_bytes(r, &length, err);
        if (bytes == NULL) {
            return false;
        }
        sum = crc32(sum, bytes, (uInt)length);
    }
    if (memcmp(name, "acTL", WORD_BYTES) == 0) {
        return fail_in_file(err, path,
                            "this is an animation. Save each frame as a picture of its own, and "
                            "name them with a pattern, such as frames/*.png");
    }
    *is_last = memcmp(name, "IEND", WORD_BYTES) == 0;
    bool is_needed = name[0] < 'a' || memcmp(name, "tRNS", WORD_BYTES) == 0;
    return take_bytes(r, stored, sizeof stored, err)
           && (!is_needed || sum == png_get_uint_32(stored)
               || fail_in_file(err, path,
                               "the picture is damaged: the part at byte %s does not match its "
                               "checksum. Copy or save it again",
                               format_count(start).text));
}

static bool check_png(void *state, uint64_t first, uint64_t count, error *err) {
    png_reader *r = state;
    r->png = NULL;
    r->position = SIGNATURE_BYTES;
    for (bool is_last = false; !is_last;) {
        if (!check_chunk(r, &is_last, err)) {
            return false;
        }
    }
    return picture_check_values(state, first, count, err);
}

const input_format PNG_INPUT = {
    .name = "png",
    .suffixes = {".png"},
    .contents = "a picture",
    .signature = SIGNATURE,
    .open = open_png,
    .ready = picture_ready,
    .read = picture_read,
    .check = check_png,
};
