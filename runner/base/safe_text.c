#include "base/safe_text.h"

#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum { LAST_CHARACTER = 0x10FFFF };

static bool is_safe(wchar_t character, safe_for use) {
    if (use == SAFE_FOR_JSON) {
        return character <= LAST_CHARACTER;
    }
    if (character == '\n' || character == '\t') {
        return use == SAFE_FOR_TERMINAL;
    }
    bool reorders_text = (character >= 0x202A && character <= 0x202E)
                         || (character >= 0x2066 && character <= 0x2069);
    return character <= LAST_CHARACTER && !iswcntrl((wint_t)character) && !reorders_text;
}

const char *encoding_make_safe(const char *string, safe_for use, char *out, size_t out_bytes) {
    enum { ESCAPE_BYTES = 4 };
    size_t used = 0;
    for (size_t left = strlen(string); left > 0;) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, string, left, &(mbstate_t){0});
        bool safe = length <= left && is_safe(character, use);
        if (used + (safe ? length : ESCAPE_BYTES) >= out_bytes) {
            break;
        }
        if (safe) {
            memcpy(out + used, string, length);
            used += length;
        } else {
            used += (size_t)snprintf(out + used, ESCAPE_BYTES + 1, "\\x%02x", (uint8_t)*string);
            length = 1;
        }
        string += length;
        left -= length;
    }
    out[used] = '\0';
    return out;
}

const char *encoding_safe_copy(const char *string, safe_for use, arena *a) {
    size_t room_bytes = SAFE_BYTES(strlen(string));
    return encoding_make_safe(string, use, arena_alloc(a, room_bytes, 1), room_bytes);
}
