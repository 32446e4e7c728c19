#include "base/written_text.h"

#include <ctype.h>

source_place written_place(const written_text *text, size_t offset) {
    source_place place = text->place;
    if (text->verbatim) {
        place.column += (uint32_t)offset; /* all before a fault is ASCII */
    }
    return place;
}

written_text written_part(const written_text *text, size_t start, size_t end) {
    while (start < end && isspace((unsigned char)text->bytes[start])) {
        start++;
    }
    while (end > start && isspace((unsigned char)text->bytes[end - 1])) {
        end--;
    }
    return (written_text){text->bytes + start, end - start, written_place(text, start),
                          text->verbatim};
}
