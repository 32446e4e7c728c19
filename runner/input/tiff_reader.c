/* TIFF pictures and stacks, decoded by libtiff to the values that they store. A strip is taken for
 * a tile as wide as the picture, and a band is one row of tiles. */
#include "base/checked.h"
#include "base/units.h"
#include "input/picture_rows.h"
#include "input/tiff_library.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* libtiff takes no allocator, so the plan holds these bounds on what it takes from the heap. */
#define CODE_BYTES (2 * MIB)
#define LIBRARY_BYTES (384 * KIB)
#define LIBRARY_BYTES_PER_TILE 32
#define LIBRARY_BYTES_PER_PAGE 128
#define CODEC_BYTES MIB /* and two tiles, for any codec but the plain ones */

typedef struct {
    picture_size size;
    uint16_t bits, compression;
    bool is_tiled;
    uint64_t planes;                  /* one for each channel, where they are stored apart */
    uint64_t tile_width, tile_height; /* in pixels */
    uint64_t across, down;            /* tiles in a plane */
    uint64_t line_bytes;              /* of a tile's row */
} tiff_page;

typedef struct {
    picture_rows rows;
    tiff_library call;
    TIFF *tiff;
    uint64_t page; /* at which libtiff stands; UINT64_MAX after a failure */
    tiff_page layout;
    uint32_t first_kind; /* of the first page */
    uint64_t position;
    error *err;
    bool has_failed; /* and `err` says why */
    bool is_cut_short;
    char complaint[200]; /* libtiff's first */
} tiff_reader;

/* What libtiff calls ------------------------------------------------------------------------- */

static tmsize_t give_bytes(thandle_t state, void *out, tmsize_t wanted_bytes) {
    tiff_reader *r = state;
    const data_file *input = r->rows.input;
    uint64_t length = min_u64((uint64_t)wanted_bytes, capped_sub(input->size_bytes, r->position));
    r->is_cut_short |= length < (uint64_t)wanted_bytes;
    r->has_failed = r->has_failed || !data_file_stream(input, r->position, out, length, r->err);
    r->position += length;
    return r->has_failed ? 0 : (tmsize_t)length;
}

static toff_t tell_size(thandle_t state) {
    return ((tiff_reader *)state)->rows.input->size_bytes;
}

static toff_t seek(thandle_t state, toff_t offset, int from) {
    tiff_reader *r = state;
    r->position = offset + (from == SEEK_CUR ? r->position : from == SEEK_END ? tell_size(r) : 0);
    return r->position;
}

static int leave_open(thandle_t state) {
    (void)state;
    return 0;
}

PRINTF_LIKE(4, 0)
static int hear(TIFF *tiff, void *state, const char *module, const char *format, va_list values) {
    (void)tiff;
    (void)module;
    tiff_reader *r = state; /* NULL for a warning */
    if (r != NULL && r->complaint[0] == '\0') {
        vsnprintf(r->complaint, sizeof r->complaint, format, values);
    }
    return 1;
}

static bool fail_as_damaged(tiff_reader *r) {
    const data_file *input = r->rows.input;
    r->page = UINT64_MAX;
    if (r->has_failed) {
        return false;
    }
    if (r->is_cut_short) {
        return fail_in_file(r->err, input->path,
                            "the file is cut short: it ends after %s bytes, inside the picture. "
                            "Copy or save it again",
                            format_count(input->size_bytes).text);
    }
    return fail_in_file(r->err, input->path, "the picture is damaged (%s). Copy or save it again",
                        r->complaint[0] != '\0' ? r->complaint : "its parts do not fit together");
}

/* Pages -------------------------------------------------------------------------------------- */

static uint16_t short_tag(const tiff_reader *r, uint32_t tag) {
    uint16_t value = 0;
    r->call.GetFieldDefaulted(r->tiff, tag, &value);
    return value;
}

static uint32_t long_tag(const tiff_reader *r, uint32_t tag) {
    uint32_t value = 0;
    r->call.GetFieldDefaulted(r->tiff, tag, &value);
    return value;
}

static bool find_scalar(uint16_t kind, uint16_t bits, scalar_type *out) {
    bool is_real = kind == SAMPLEFORMAT_IEEEFP, is_signed = is_real || kind == SAMPLEFORMAT_INT;
    unsigned whole_bits = !is_signed && (bits == 1 || bits == 2 || bits == 4) ? 8 : bits;
    for (*out = 0; *out < SCALAR_TYPE_COUNT && kind <= SAMPLEFORMAT_VOID; ++*out) {
        if (scalar_bytes(*out) * 8 == whole_bits && scalar_is_real(*out) == is_real
            && (is_real || scalar_is_signed(*out) == is_signed)) {
            return true;
        }
    }
    return false;
}

/* NULL if the page can be read. JPEG's luminance and colour differences become red, green and
 * blue again. */
static const char *obstacle(tiff_reader *r, tiff_page *page) {
    if (!find_scalar(short_tag(r, TIFFTAG_SAMPLEFORMAT), page->bits, &page->size.scalar)) {
        return "has values that are complex, or not of 1, 2, 4, 8, 16, 32 or 64 bits. Save it with "
               "16 bits, or as floats";
    }
    if (!r->call.IsCODECConfigured(page->compression) || page->compression == COMPRESSION_OJPEG) {
        return "is compressed in a way that libtiff does not read. Save it with LZW or Deflate";
    }
    if (long_tag(r, TIFFTAG_IMAGEDEPTH) > 1) {
        return "is one volume. Save it as a stack of pages";
    }
    uint16_t colours = short_tag(r, TIFFTAG_PHOTOMETRIC);
    bool is_plain = colours == PHOTOMETRIC_YCBCR
                        ? page->compression == COMPRESSION_JPEG && page->planes == 1
                              && r->call.SetField(r->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB)
                        : colours != PHOTOMETRIC_LOGL && colours != PHOTOMETRIC_LOGLUV;
    return is_plain ? NULL : "has its colours as YCbCr or LogLuv. Save it as RGB";
}

static bool read_layout(tiff_reader *r) {
    tiff_page *page = &r->layout;
    *page =
        (tiff_page){.size = {1, long_tag(r, TIFFTAG_IMAGELENGTH), long_tag(r, TIFFTAG_IMAGEWIDTH),
                             .channels = short_tag(r, TIFFTAG_SAMPLESPERPIXEL)},
                    .bits = short_tag(r, TIFFTAG_BITSPERSAMPLE),
                    .compression = short_tag(r, TIFFTAG_COMPRESSION),
                    .is_tiled = r->call.IsTiled(r->tiff) != 0};
    const picture_size *size = &page->size;
    page->planes = short_tag(r, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? size->channels : 1;
    page->tile_width = page->is_tiled ? long_tag(r, TIFFTAG_TILEWIDTH) : size->width;
    page->tile_height = page->is_tiled ? long_tag(r, TIFFTAG_TILELENGTH)
                                       : min_u64(long_tag(r, TIFFTAG_ROWSPERSTRIP), size->height);
    const char *why = obstacle(r, page);
    if (why != NULL) {
        return fail_in_file(r->err, r->rows.input->path, "the picture %s", why);
    }
    if (!picture_check_size(&r->rows, size, r->err)) {
        return false;
    }
    if (page->tile_width == 0 || page->tile_height == 0 || size->channels == 0) {
        return fail_as_damaged(r);
    }
    page->across = divide_up(size->width, page->tile_width);
    page->down = divide_up(size->height, page->tile_height);
    page->line_bytes = divide_up(page->tile_width * size->channels / page->planes * page->bits, 8);
    return true;
}

/* Thumbnails and masks are no pages. Leaves `*is_found` false at the end of the file. */
static bool turn_page(tiff_reader *r, bool *is_found) {
    for (*is_found = false; !*is_found && !r->call.LastDirectory(r->tiff);) {
        if (!r->call.ReadDirectory(r->tiff)) {
            return fail_as_damaged(r);
        }
        uint32_t kind = long_tag(r, TIFFTAG_SUBFILETYPE) & ~r->first_kind;
        *is_found = (kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0;
    }
    r->page = *is_found ? r->page + 1 : UINT64_MAX;
    return !*is_found || read_layout(r);
}

static uint64_t band_bytes(const tiff_page *page) {
    return capped_mul(min_u64(page->tile_height, page->size.height),
                      picture_row_bytes(&page->size));
}

static uint64_t tile_bytes(const tiff_page *page) {
    return capped_mul(page->tile_height, page->line_bytes);
}

static bool is_band_a_tile(const tiff_page *page) {
    return !page->is_tiled && page->planes == 1 && page->bits >= 8;
}

static uint64_t work_bytes(const tiff_page *page) {
    return is_band_a_tile(page) ? 0 : tile_bytes(page);
}

static bool check_like_first(const tiff_reader *r) {
    picture_size first = r->rows.size, own = r->layout.size;
    first.pages = 1;
    shape wanted = picture_shape(&first), found = picture_shape(&own);
    return (own.scalar == first.scalar && shape_equal(&wanted, &found))
           || fail_in_file(r->err, r->rows.input->path,
                           "page %" PRIu64 " holds %s, and page 0 holds %s. The pages of a stack "
                           "must be alike",
                           r->page, array_name((element_type){own.scalar, .lanes = 1}, &found).text,
                           array_name((element_type){first.scalar, .lanes = 1}, &wanted).text);
}

/* Decoding ----------------------------------------------------------------------------------- */

static bool go_to_page(tiff_reader *r, uint64_t page) {
    bool is_found = true;
    if (page < r->page) {
        r->page = 0;
        if (!(r->call.SetDirectory(r->tiff, 0) ? read_layout(r) : fail_as_damaged(r))) {
            return false;
        }
    }
    while (is_found && r->page < page) {
        if (!turn_page(r, &is_found)) {
            return false;
        }
    }
    return (is_found && band_bytes(&r->layout) <= r->rows.band_bytes
            && work_bytes(&r->layout) <= r->rows.work_bytes)
               ? check_like_first(r)
               : fail_as_damaged(r);
}

/* From the work space into the band. Values of fewer than 8 bits fill a byte from its top. */
static void place_tile(const tiff_reader *r, uint64_t plane, uint64_t left, uint64_t rows) {
    const tiff_page *page = &r->layout;
    uint64_t bytes = scalar_bytes(page->size.scalar), stride = page->planes * bytes;
    uint64_t count =
        min_u64(page->tile_width, page->size.width - left) * page->size.channels / page->planes;
    for (uint64_t y = 0; y < rows; y++) {
        const uint8_t *from = r->rows.work + y * page->line_bytes;
        uint8_t *to = r->rows.band + y * picture_row_bytes(&page->size)
                      + (left * page->size.channels + plane) * bytes;
        if (page->bits < 8) {
            for (uint64_t i = 0, bit = 0; i < count; i++, bit += page->bits) {
                to[i * stride] = (uint8_t)((uint8_t)(from[bit / 8] << bit % 8) >> (8 - page->bits));
            }
        } else if (page->planes == 1) {
            memcpy(to, from, count * bytes);
        } else {
            for (uint64_t i = 0; i < count; i++) {
                memcpy(to + i * stride, from + i * bytes, bytes);
            }
        }
    }
}

static bool decode(picture_rows *p, uint64_t row, error *err) {
    tiff_reader *r = (tiff_reader *)p;
    const tiff_page *page = &r->layout;
    r->err = err;
    if (!go_to_page(r, row / p->size.height)) {
        r->page = UINT64_MAX;
        return false;
    }
    r->complaint[0] = '\0';
    uint64_t band = row % p->size.height / page->tile_height, top = band * page->tile_height;
    uint64_t rows = min_u64(page->tile_height, p->size.height - top);
    tmsize_t wanted = (tmsize_t)(page->is_tiled ? tile_bytes(page) : rows * page->line_bytes);
    for (uint64_t i = 0; i < page->planes * page->across; i++) {
        uint64_t plane = i / page->across, column = i % page->across;
        uint32_t tile = (uint32_t)((plane * page->down + band) * page->across + column);
        if ((page->is_tiled ? r->call.ReadEncodedTile : r->call.ReadEncodedStrip)(
                r->tiff, tile, is_band_a_tile(page) ? p->band : p->work, wanted)
            != wanted) {
            return fail_as_damaged(r);
        }
        if (!is_band_a_tile(page)) {
            place_tile(r, plane, column * page->tile_width, rows);
        }
    }
    p->first_row = r->page * p->size.height + top;
    p->row_count = rows;
    return true;
}

/* Opening ------------------------------------------------------------------------------------ */

static bool is_plain_codec(uint16_t compression) {
    return compression == COMPRESSION_LZW || compression == COMPRESSION_PACKBITS
           || compression == COMPRESSION_DEFLATE || compression == COMPRESSION_ADOBE_DEFLATE;
}

/* Fails unless every tile lies inside the file. Raises `*library_bytes` to what the page needs. */
static bool survey_page(tiff_reader *r, uint64_t *library_bytes) {
    const tiff_page *page = &r->layout;
    if (max_u64(band_bytes(page), tile_bytes(page)) > LIMIT_PICTURE_BAND_BYTES) {
        return fail_in_file(r->err, r->rows.input->path,
                            "the picture says that it has to be decoded in parts of %s, and the "
                            "limit is %s. Save it in smaller strips or tiles",
                            format_bytes(max_u64(band_bytes(page), tile_bytes(page))).text,
                            format_bytes(LIMIT_PICTURE_BAND_BYTES).text);
    }
    bool is_packed = page->compression != COMPRESSION_NONE;
    uint64_t tiles = page->planes * page->across * page->down, largest_bytes = 0;
    for (uint64_t i = 0; i < tiles; i++) {
        uint64_t offset = r->call.GetStrileOffset(r->tiff, (uint32_t)i);
        uint64_t stored_bytes = r->call.GetStrileByteCount(r->tiff, (uint32_t)i);
        uint64_t top = i / page->across % page->down * page->tile_height;
        uint64_t least_bytes =
            is_packed ? 1 : min_u64(page->tile_height, page->size.height - top) * page->line_bytes;
        r->is_cut_short |=
            capped_add(offset, max_u64(stored_bytes, least_bytes)) > r->rows.input->size_bytes;
        if (r->is_cut_short || offset == 0 || stored_bytes < least_bytes) {
            return fail_as_damaged(r);
        }
        largest_bytes = max_u64(largest_bytes, stored_bytes);
    }
    uint64_t codec_bytes =
        is_packed && !is_plain_codec(page->compression) ? CODEC_BYTES + 2 * tile_bytes(page) : 0;
    *library_bytes = max_u64(*library_bytes, (is_packed ? largest_bytes : 0) + codec_bytes
                                                 + tiles * LIBRARY_BYTES_PER_TILE);
    r->rows.band_bytes = max_u64(r->rows.band_bytes, band_bytes(page));
    r->rows.work_bytes = max_u64(r->rows.work_bytes, work_bytes(page));
    return true;
}

static bool start_library(tiff_reader *r) {
    const data_file *input = r->rows.input;
    char first[2] = {0};
    if (!data_file_read(input, 0, first, min_u64(sizeof first, input->size_bytes), r->err)) {
        return false;
    }
    if (memcmp(first, "II", sizeof first) != 0 && memcmp(first, "MM", sizeof first) != 0) {
        return fail_in_file(r->err, input->path, "this is not a TIFF picture: %s",
                            input->size_bytes == 0 ? "it is empty" : "it does not begin as one");
    }
    if (!tiff_library_load(&r->call, r->err)) {
        return false;
    }
    TIFFOpenOptions *options = r->call.OpenOptionsAlloc();
    if (options == NULL) {
        return fail(r->err, ERROR_SYSTEM, "out of memory");
    }
    r->call.OpenOptionsSetErrorHandlerExtR(options, hear, r);
    r->call.OpenOptionsSetWarningHandlerExtR(options, hear, NULL);
    /* No table of a sound file is much larger than the file. */
    r->call.OpenOptionsSetMaxSingleMemAlloc(options, (tmsize_t)(4 * input->size_bytes + 256 * MIB));
    r->tiff = r->call.ClientOpenExt("TIFF", "rm", r, give_bytes, give_bytes, seek, leave_open,
                                    tell_size, NULL, NULL, options);
    r->call.OpenOptionsFree(options);
    return r->tiff != NULL || fail_as_damaged(r);
}

static bool open_tiff(const data_file *input, const data_request *request, arena *a,
                      data_description *found, void **state, error *err) {
    tiff_reader *r = *state = ARENA_NEW(a, tiff_reader);
    r->rows = picture_rows_start(input, request, a);
    r->rows.decode = decode;
    r->err = err;
    if (!start_library(r) || !read_layout(r)) {
        return false;
    }
    r->rows.size = r->layout.size;
    r->first_kind = long_tag(r, TIFFTAG_SUBFILETYPE);
    const char *about = "";
    r->call.GetFieldDefaulted(r->tiff, TIFFTAG_IMAGEDESCRIPTION, &about);
    uint64_t about_bytes = strlen(about), library_bytes = 0;
    /* Past 4 GiB, ImageJ describes the first picture alone, and says here how many follow it. */
    const char *stated = strstr(about, "ImageJ=") == about ? strstr(about, "\nimages=") : NULL;
    uint64_t stated_pages = stated != NULL ? strtoull(stated + strlen("\nimages="), NULL, 10) : 0;
    for (bool is_found = true; is_found;) {
        r->rows.size.pages = r->page + 1;
        if (!check_like_first(r) || !survey_page(r, &library_bytes) || !turn_page(r, &is_found)) {
            return false;
        }
    }
    if (r->rows.size.pages == 1 && stated_pages > 1 && short_tag(r, TIFFTAG_SAMPLESPERPIXEL) == 1
        && input->size_bytes / stated_pages
               >= r->rows.size.height * picture_row_bytes(&r->rows.size)) {
        return fail_in_file(err, input->path,
                            "ImageJ says that this holds %s pictures, but only the first is a TIFF "
                            "page. Save it as BigTIFF, or as a file for each picture",
                            format_count(stated_pages).text);
    }
    picture_describe(&r->rows, sizeof *r, found);
    found->room.code_bytes = CODE_BYTES;
    found->room.library_bytes = LIBRARY_BYTES + library_bytes + 2 * about_bytes
                                + r->rows.size.pages * LIBRARY_BYTES_PER_PAGE;
    return true;
}

static void close_tiff(void *state) {
    tiff_reader *r = state;
    if (r->tiff != NULL) {
        r->call.Close(r->tiff);
    }
}

const input_format TIFF_INPUT = {
    .name = "tiff",
    .suffixes = {".tif", ".tiff"},
    .contents = "a picture or a stack",
    .open = open_tiff,
    .ready = picture_ready,
    .read = picture_read,
    .check = picture_check_values,
    .close = close_tiff,
};
