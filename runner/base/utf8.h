/* Steps through UTF-8 by characters, as columns are counted. It takes any bytes. */
#pragma once

#include "base/common.h"

/* The bytes of the character that a NUL-terminated string begins with; 1 for the NUL. */
static inline size_t utf8_length(const char *at) {
    size_t length = 1;
    while ((unsigned char)at[0] >= 0xC0 && length < 4 && (at[length] & 0xC0) == 0x80) {
        length++;
    }
    return length;
}

/* How many characters begin in so many bytes of the string. */
static inline size_t utf8_count(const char *string, size_t size_bytes) {
    size_t count = 0;
    for (size_t at = 0; at < size_bytes; at += utf8_length(string + at)) {
        count++;
    }
    return count;
}

/* Goes no further than the line's end. */
static inline const char *utf8_skip(const char *at, size_t count) {
    for (; count > 0 && *at != '\0' && *at != '\n'; count--) {
        at += utf8_length(at);
    }
    return at;
}
