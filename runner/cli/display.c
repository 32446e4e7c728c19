#include "cli/display.h"

#include "base/encoding.h"

#include <string.h>

/* wcwidth() depends on the locale, which the program never sets. */
static size_t character_width(uint32_t character) {
    static const struct {
        uint32_t first, last, width;
    } ranges[] = {{0x0300, 0x036F, 0},  {0x1100, 0x115F, 2}, {0x200B, 0x200F, 0},
                  {0x2E80, 0xA4CF, 2},  {0xAC00, 0xD7A3, 2}, {0xF900, 0xFAFF, 2},
                  {0xFE00, 0xFE0F, 0},  {0xFF00, 0xFF60, 2}, {0x1F300, 0x1FAFF, 2},
                  {0x20000, 0x3FFFD, 2}};
    for (size_t i = 0; i < COUNT_OF(ranges) && character >= ranges[i].first; i++) {
        if (character <= ranges[i].last) {
            return ranges[i].width;
        }
    }
    return 1;
}

/* Steps over the most characters that fit `most` columns, and returns their width. */
static size_t advance(const char **string, size_t most) {
    size_t width = 0;
    for (size_t left = strlen(*string); left > 0;) {
        uint32_t character = 0;
        size_t length = encoding_next(ENCODING_UTF8, *string, left, &character);
        if (width + character_width(character) > most) {
            break;
        }
        width += character_width(character);
        *string += length;
        left -= length;
    }
    return width;
}

size_t display_width(const char *string) {
    return advance(&string, SIZE_MAX - 2);
}

void display_fit(const char *string, size_t width, text *out) {
    size_t used = display_width(string);
    if (used > width) {
        const char *dots = width > 2 ? ".." : "";
        size_t room = width - strlen(dots);
        const char *rest = string;
        size_t head = advance(&rest, room / 2);
        text_printf(out, "%.*s%s", (int)(rest - string), string, dots);
        (void)advance(&rest, used - room);
        if (display_width(rest) > room - head) {
            (void)advance(&rest, 2);
        }
        string = rest;
        used = head + strlen(dots) + display_width(rest);
    }
    text_printf(out, "%s%*s", string, (int)(width - used), "");
}
