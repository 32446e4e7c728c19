#include "cli/display.h"

#include <string.h>
#include <wchar.h>

/* Steps over the most characters that fit `most` columns, and returns their width. */
static size_t advance(const char **string, size_t most) {
    size_t width = 0;
    for (size_t left = strlen(*string); left > 0;) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, *string, left, &(mbstate_t){0});
        int columns = length <= left ? wcwidth(character) : -1;
        size_t wider = width + (columns < 0 ? 1 : (size_t)columns);
        if (wider > most) {
            break;
        }
        width = wider;
        length = length <= left ? length : 1;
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
