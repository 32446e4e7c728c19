#include "base/encoding.h"

#include <string.h>

enum { LAST_CHARACTER = 0x10FFFF, HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00 };

static bool is_character(uint32_t code) {
    return code <= LAST_CHARACTER && (code & ~0x7FFU) != HIGH_SURROGATE;
}

/* The length of the well-formed UTF-8 character at `at`, or 0. */
static size_t next_utf8(const uint8_t *at, size_t size_bytes, uint32_t *character) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (at[0] < 0x80) {
        *character = at[0];
        return 1;
    }
    size_t length = (size_t)__builtin_clz(~((uint32_t)at[0] << 24));
    if (length < 2 || length > ENCODING_MAX_CHARACTER_BYTES || length > size_bytes) {
        return 0;
    }
    uint32_t code = at[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80) {
            return 0;
        }
        code = code << 6 | (at[i] & 0x3FU);
    }
    *character = code;
    return code >= least[length] && is_character(code) ? length : 0;
}

static uint32_t from_windows_1252(uint8_t byte) {
    static const uint16_t from_0x80[32] = {
        0x20AC, 0x0081, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008D, 0x017D, 0x008F, 0x0090, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0x009D, 0x017E, 0x0178};
    return byte >= 0x80 && byte < 0xA0 ? from_0x80[byte - 0x80] : byte;
}

static uint32_t unit_at(encoding from, const uint8_t *at) {
    uint32_t unit = 0;
    for (uint32_t i = 0; i < from.unit_bytes; i++) {
        unit = unit << 8 | at[from.big_endian ? i : from.unit_bytes - 1 - i];
    }
    return unit;
}

static size_t next_wide(encoding from, const uint8_t *at, size_t size_bytes, uint32_t *character) {
    if (size_bytes < from.unit_bytes) {
        *character = ENCODING_BROKEN;
        return size_bytes;
    }
    uint32_t unit = unit_at(from, at);
    if (from.unit_bytes == 2 && (unit & ~0x3FFU) == HIGH_SURROGATE && size_bytes >= 4
        && (unit_at(from, at + 2) & ~0x3FFU) == LOW_SURROGATE) {
        *character = 0x10000 + ((unit & 0x3FF) << 10 | (unit_at(from, at + 2) & 0x3FF));
        return 4;
    }
    *character = is_character(unit) ? unit : ENCODING_BROKEN;
    return from.unit_bytes;
}

size_t encoding_next(encoding from, const void *bytes, size_t size_bytes, uint32_t *character) {
    const uint8_t *at = bytes;
    if (from.unit_bytes > 1) {
        return next_wide(from, at, size_bytes, character);
    }
    size_t length = next_utf8(at, size_bytes, character);
    if (length == 0) {
        *character = from_windows_1252(at[0]);
        return 1;
    }
    return length;
}

size_t encoding_put(uint32_t character, char out[ENCODING_MAX_CHARACTER_BYTES]) {
    if (character < 0x80) {
        out[0] = (char)character;
        return 1;
    }
    size_t length = 2 + (size_t)(character >= 0x800) + (size_t)(character >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, character >>= 6) {
        out[i] = (char)(0x80 | (character & 0x3F));
    }
    out[0] = (char)(0xFF00U >> length | character);
    return length;
}

encoding encoding_detect(const void *bytes, size_t size_bytes) {
    static const struct {
        const char *mark;
        encoding form;
    } marks[] = {
        {"\xEF\xBB\xBF", {1, false, 3}}, {"\xFF\xFE\0\0", {4, false, 4}},
        {"\0\0\xFE\xFF", {4, true, 4}},  {"\xFF\xFE", {2, false, 2}},
        {"\xFE\xFF", {2, true, 2}},
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        size_t mark_bytes = marks[i].form.mark_bytes;
        if (size_bytes >= mark_bytes && memcmp(bytes, marks[i].mark, mark_bytes) == 0) {
            return marks[i].form;
        }
    }
    /* With no mark, UTF-16 shows in the zero half of its first two characters. */
    const uint8_t *at = bytes;
    if (size_bytes >= 4 && !at[0] == !at[2] && !at[1] == !at[3] && !at[0] != !at[1]) {
        return (encoding){.unit_bytes = 2, .big_endian = at[0] == 0};
    }
    return ENCODING_UTF8;
}

static bool fail_on_character(uint32_t character, source_place place, error *err) {
    return fail_at(err, place, "this is not a text file: it holds %s. Save it as UTF-8 text",
                   character == 0 ? "a zero byte" : "broken UTF-16 or UTF-32");
}

bool encoding_decode(const char *path, const void *bytes, size_t size_bytes, arena *a,
                     const char **out, size_t *out_bytes, error *err) {
    const uint8_t *source = bytes;
    encoding from = encoding_detect(bytes, size_bytes);
    size_t room_bytes = size_bytes + 1;
    for (size_t i = 0; i < size_bytes; i++) {
        /* No byte of the source grows by more than two, and ASCII does not grow. */
        room_bytes += source[i] >= 0x80 ? 2U : (size_t)(from.unit_bytes == 2 && source[i] != 0);
    }
    char *decoded = arena_alloc(a, room_bytes, 1);
    size_t length = 0;
    source_place place = {.file = path, .line = 1, .column = 1};
    uint32_t previous = 0;
    for (size_t at = from.mark_bytes; at < size_bytes;) {
        uint32_t character = 0;
        at += encoding_next(from, source + at, size_bytes - at, &character);
        if (character == 0 || character == ENCODING_BROKEN) {
            return fail_on_character(character, place, err);
        }
        bool ends_line = character == '\r' || character == '\n';
        bool is_second_mark = character == 0xFEFF && length == 0;
        if (!(character == '\n' && previous == '\r') && !is_second_mark) {
            length += encoding_put(ends_line ? '\n' : character, decoded + length);
            place.line += ends_line;
            place.column = ends_line ? 1 : place.column + 1;
        }
        previous = character;
    }
    *out = decoded;
    *out_bytes = length;
    return true;
}

size_t encoding_count(const char *bytes, size_t size_bytes) {
    size_t count = 0;
    for (size_t at = 0; at < size_bytes; at++) {
        count += ((unsigned char)bytes[at] & 0xC0) != 0x80;
    }
    return count;
}
