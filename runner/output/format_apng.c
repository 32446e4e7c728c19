/* Animated PNG, which libpng cannot write. Its chunks are numbered through the whole file, and a
 * resumed run must know the next number. So every picture has as many: one that announces it, and
 * one for each band of its rows. */
#include "base/checked.h"
#include "output/picture.h"

#include <endian.h>
#include <zlib.h>

#define BAND_BYTES (256 * KIB)
#define LONGEST_SIDE (UINT64_C(1) << 28) /* a row of RGBA fits in a chunk */
#define LARGEST_NUMBER INT32_MAX
#define PICTURES_A_SECOND 10
#define SIGNATURE "\x89PNG\r\n\x1a\n"
#define FILTER_SUB 1

enum {
    CHUNK_HEAD_BYTES = 8, /* its length and its type */
    NUMBER_BYTES = 4,
    CHUNK_FRAME_BYTES = CHUNK_HEAD_BYTES + NUMBER_BYTES, /* and its CRC */
    IHDR_BYTES = 13,
    FCTL_BYTES = 26,
    COUNT_AT = sizeof SIGNATURE - 1 + CHUNK_FRAME_BYTES + IHDR_BYTES + CHUNK_HEAD_BYTES,
};

typedef struct {
    uint64_t line_bytes; /* a row's filter and pixels */
    uint64_t rows, count;
    uint64_t chunk_bytes; /* the most that one takes */
} bands;

static bands bands_of(const picture *p) {
    bands b = {.line_bytes = p->width * p->channels + 1};
    b.rows = clamp_u64(BAND_BYTES / b.line_bytes, 1, p->height);
    b.count = divide_up(p->height, b.rows);
    b.chunk_bytes = b.rows * b.line_bytes + b.rows * b.line_bytes / 128 + 128;
    return b;
}

static bool check(const output_spec *output, error *err) {
    return picture_check(output, err)
           && (max_u64(output->shape.extent[0], output->shape.extent[1]) <= LONGEST_SIDE
               || fail(err, ERROR_INPUT,
                       "an animation has at most %" PRIu64 " pixels a side; cut it with \"slice\"",
                       LONGEST_SIDE));
}

static uint64_t encoded_bytes(const output_spec *output, uint64_t frames) {
    picture p = picture_of(output);
    bands b = bands_of(&p);
    return capped_mul(frames, b.count * b.chunk_bytes + CHUNK_FRAME_BYTES + FCTL_BYTES);
}

static uint64_t own_bytes(const picture *p) {
    bands b = bands_of(p);
    return b.line_bytes + b.chunk_bytes;
}

static uint64_t workspace_bytes(const output_spec *output) {
    picture p = picture_of(output);
    return picture_workspace_bytes(&p, own_bytes(&p));
}

/* Chunks ------------------------------------------------------------------------------------- */

static unsigned char *put_number(unsigned char *out, uint64_t value) {
    uint32_t big = htobe32((uint32_t)value);
    return mempcpy(out, &big, sizeof big);
}

/* Frames the contents that lie between `chunk + CHUNK_HEAD_BYTES` and `end`. Gives the new end. */
static unsigned char *close_chunk(unsigned char *chunk, const char type[4], unsigned char *end) {
    unsigned char *typed = put_number(chunk, (uint64_t)(end - chunk) - CHUNK_HEAD_BYTES);
    memcpy(typed, type, NUMBER_BYTES);
    return put_number(end, crc32(0, typed, (uInt)(end - typed)));
}

static format_header header(const output_spec *output, uint64_t frames) {
    static const unsigned char colour_types[] = {[1] = 0, [3] = 2, [4] = 6};
    picture p = picture_of(output);
    format_header h = {.bytes = SIGNATURE};
    unsigned char *start = (unsigned char *)h.bytes, *chunk = start + strlen(SIGNATURE);
    unsigned char *end = put_number(put_number(chunk + CHUNK_HEAD_BYTES, p.width), p.height);
    end[0] = 8; /* bits a channel */
    end[1] = p.channels < COUNT_OF(colour_types) ? colour_types[p.channels] : 0;
    chunk = close_chunk(chunk, "IHDR", chunk + CHUNK_HEAD_BYTES + IHDR_BYTES);
    end = put_number(put_number(chunk + CHUNK_HEAD_BYTES, frames), 0); /* it plays for ever */
    h.size_bytes = (uint64_t)(close_chunk(chunk, "acTL", end) - start);
    return h;
}

static uint64_t header_frames(const char *bytes) {
    uint32_t big = 0;
    memcpy(&big, bytes + COUNT_AT, sizeof big);
    return be32toh(big);
}

/* The zeros say that it lies at the corner, and replaces all that was there. */
static void announce(const picture *p, uint64_t sequence, FILE *out) {
    unsigned char chunk[CHUNK_FRAME_BYTES + FCTL_BYTES] = {0};
    unsigned char *end = put_number(chunk + CHUNK_HEAD_BYTES, sequence);
    end = put_number(put_number(put_number(put_number(end, p->width), p->height), 0), 0);
    put_number(end, 1 << 16 | PICTURES_A_SECOND); /* seconds, as a fraction */
    close_chunk(chunk, "fcTL", chunk + CHUNK_HEAD_BYTES + FCTL_BYTES);
    fwrite(chunk, 1, sizeof chunk, out);
}

/* Pictures ----------------------------------------------------------------------------------- */

static voidpf take_from_pool(voidpf workspace, uInt count, uInt each_bytes) {
    return picture_take(workspace, (uint64_t)count * each_bytes);
}

static void leave_in_pool(voidpf workspace, voidpf piece) {
    (void)workspace;
    (void)piece;
}

static bool pack_row(const picture *p, uint64_t y, unsigned char *line, z_stream *z, int flush,
                     error *err) {
    const unsigned char *pixels = picture_row(p, y, err);
    if (pixels == NULL) {
        return false;
    }
    uint64_t pixel_bytes = p->width * p->channels;
    line[0] = FILTER_SUB;
    memcpy(line + 1, pixels, p->channels);
    for (uint64_t i = p->channels; i < pixel_bytes; i++) {
        line[1 + i] = (unsigned char)(pixels[i] - pixels[i - p->channels]);
    }
    z->next_in = line;
    z->avail_in = (uInt)pixel_bytes + 1;
    return (deflate(z, flush) == (flush == Z_FINISH ? Z_STREAM_END : Z_OK) && z->avail_out > 0)
           || fail(err, ERROR_SYSTEM, "zlib cannot pack row %" PRIu64, y);
}

/* The first picture is also the one for readers that know no animation, and its bands have no
 * numbers. */
static bool encode(const frame_part *frame, void *workspace, FILE *out, error *err) {
    picture p = picture_of(frame->output);
    bands b = bands_of(&p);
    bool is_first = frame->index == 0;
    uint64_t sequence = is_first ? 0 : 1 + (frame->index - 1) * (1 + b.count);
    if (sequence + b.count > LARGEST_NUMBER) {
        return fail(err, ERROR_JOB, "an animation can hold no more pictures");
    }
    if (!picture_start(&p, frame, workspace, own_bytes(&p), err)) {
        return false;
    }
    unsigned char *line = picture_take(workspace, b.line_bytes);
    unsigned char *chunk = picture_take(workspace, b.chunk_bytes);
    z_stream z = {.zalloc = take_from_pool, .zfree = leave_in_pool, .opaque = workspace};
    if (deflateInit(&z, PICTURE_COMPRESSION_LEVEL) != Z_OK) {
        return fail(err, ERROR_SYSTEM, "zlib does not start");
    }
    announce(&p, sequence, out);
    for (uint64_t y = 0; y < p.height;) {
        uint64_t until = min_u64(y + b.rows, p.height);
        int ending = until == p.height ? Z_FINISH : Z_SYNC_FLUSH;
        z.next_out =
            is_first ? chunk + CHUNK_HEAD_BYTES : put_number(chunk + CHUNK_HEAD_BYTES, ++sequence);
        z.avail_out = (uInt)(b.chunk_bytes - CHUNK_FRAME_BYTES - NUMBER_BYTES);
        for (; y < until; y++) {
            if (!pack_row(&p, y, line, &z, y + 1 == until ? ending : Z_NO_FLUSH, err)) {
                return false;
            }
        }
        unsigned char *end = close_chunk(chunk, is_first ? "IDAT" : "fdAT", z.next_out);
        fwrite(chunk, 1, (size_t)(end - chunk), out);
    }
    return true;
}

const output_format apng_format = {
    .name = "apng",
    .ending = "png",
    .traits = FORMAT_NEEDS_WHOLE_FRAMES | FORMAT_IS_PICTURE | FORMAT_NEEDS_A_FRAME,
    .check = check,
    .header = header,
    .header_frames = header_frames,
    .stop = {"\0\0\0\0IEND\xae\x42\x60\x82", CHUNK_FRAME_BYTES, .stays = true},
    .encode = encode,
    .encoded_bytes = encoded_bytes,
    .workspace_bytes = workspace_bytes,
    .prepare = picture_prepare,
};
