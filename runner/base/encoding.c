#include "base/encoding.h"

#include "base/utf8.h"

#include <errno.h>
#include <string.h>

#define ICONV_FAILED ((size_t)-1)

static const char *encoding_of(const uint8_t *at, size_t size_bytes) {
    static const struct {
        const char *mark, *name;
        size_t mark_bytes;
    } marks[] = {{"\xFF\xFE\0\0", "UTF-32LE", 4},
                 {"\0\0\xFE\xFF", "UTF-32BE", 4},
                 {"\xFF\xFE", "UTF-16LE", 2},
                 {"\xFE\xFF", "UTF-16BE", 2}};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (size_bytes >= marks[i].mark_bytes
            && memcmp(at, marks[i].mark, marks[i].mark_bytes) == 0) {
            return marks[i].name;
        }
    }
    /* With no mark, UTF-16 shows in the zero half of its first two characters. */
    if (size_bytes >= 4 && !at[0] == !at[2] && !at[1] == !at[3] && !at[0] != !at[1]) {
        return at[0] == 0 ? "UTF-16BE" : "UTF-16LE";
    }
    return "UTF-8";
}

/* NULL if the C library lacks the encoding. */
static iconv_t open_from(const char *name) {
    iconv_t opened = iconv_open("UTF-8", name);
    return (intptr_t)opened != -1 ? opened : NULL;
}

bool decoder_open(decoder *d, const char *path, const void *first, size_t size_bytes, error *err) {
    const char *name = encoding_of(first, size_bytes);
    *d = (decoder){.own = open_from(name), .is_wide = strcmp(name, "UTF-8") != 0};
    return d->own != NULL || fail_errno(err, ERROR_SYSTEM, "cannot read %s as %s", path, name);
}

/* The five bytes that Windows-1252 leaves out stand for the control characters of their numbers. */
static void decode_stray(decoder *d, char byte, char **out) {
    d->stray = d->stray != NULL ? d->stray : open_from("CP1252");
    if (d->stray == NULL) {
        *(*out)++ = '\0';
    } else if (iconv(d->stray, &(char *){&byte}, &(size_t){1}, out, &(size_t){DECODER_GROWTH})
               == ICONV_FAILED) {
        *out = mempcpy(*out, (char[]){'\xC2', byte}, 2);
    }
}

size_t decoder_run(decoder *d, const void *bytes, size_t *size_bytes, bool is_last, char *out) {
    /* A large table is ASCII, and iconv would take a quarter of its time. */
    size_t ascii_bytes = 0;
    for (size_t most = d->is_wide ? 0 : *size_bytes;
         ascii_bytes < most && ((const uint8_t *)bytes)[ascii_bytes] < 0x80;) {
        ascii_bytes++;
    }
    char *from = (char *)bytes + ascii_bytes;
    char *to = mempcpy(out, bytes, ascii_bytes);
    *size_bytes -= ascii_bytes;
    while (iconv(d->own, &from, size_bytes, &to, &(size_t){DECODER_GROWTH * *size_bytes})
               == ICONV_FAILED
           && (errno != EINVAL || is_last)) {
        if (d->is_wide) {
            *to++ = '\0';
            break;
        }
        decode_stray(d, *from++, &to);
        --*size_bytes;
    }
    return (size_t)(to - out);
}

void decoder_close(decoder *d) {
    if (d->own != NULL) {
        iconv_close(d->own);
    }
    if (d->stray != NULL) {
        iconv_close(d->stray);
    }
    *d = (decoder){0};
}

bool encoding_decode(const char *path, const void *bytes, size_t size_bytes, arena *a,
                     const char **out, size_t *out_bytes, error *err) {
    decoder d;
    if (!decoder_open(&d, path, bytes, size_bytes, err)) {
        return false;
    }
    size_t room_bytes = 1;
    for (size_t i = 0; i < size_bytes; i++) {
        room_bytes += ((const uint8_t *)bytes)[i] >= 0x80 ? DECODER_GROWTH : 1U + d.is_wide;
    }
    char *text = arena_alloc(a, room_bytes, 1);
    const char *end = text + decoder_run(&d, bytes, &size_bytes, true, text);
    decoder_close(&d);
    while (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
        text += strlen(BYTE_ORDER_MARK);
    }
    char *to = text;
    const char *from = text;
    const char *line = text;
    source_place place = {.file = path, .line = 1};
    for (; *from != '\0'; from++) {
        from += from[0] == '\r' && from[1] == '\n';
        *to = (char)(*from == '\r' ? '\n' : *from);
        if (*to++ == '\n') {
            place.line++;
            line = to;
        }
    }
    *to = '\0';
    *out = text;
    *out_bytes = (size_t)(to - text);
    place.column = 1 + (uint32_t)utf8_count(line, (size_t)(to - line));
    return from == end
           || fail_at(err, place,
                      "this is not a text file: it holds a zero byte or a broken character. Save "
                      "it as UTF-8 text");
}
