#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Gives the place for `length` more bytes and a NUL. */
static char *extend(text *t, size_t length) {
    if (t->bytes == NULL || t->capacity - t->length <= length) {
        t->capacity = max_u64(2 * t->capacity, t->length + length + 64);
        char *larger = arena_alloc(t->arena, t->capacity, 1);
        t->bytes = t->bytes != NULL ? memcpy(larger, t->bytes, t->length) : larger;
    }
    char *end = t->bytes + t->length;
    t->length += length;
    end[length] = '\0';
    return end;
}

void text_add_bytes(text *t, const void *bytes, size_t length) {
    if (length > 0) {
        memcpy(extend(t, length), bytes, length);
    }
}

void text_add(text *t, const char *string) {
    text_add_bytes(t, string, strlen(string));
}

void text_printf(text *t, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);
    va_start(args, format);
    vsnprintf(extend(t, length), length + 1, format, args);
    va_end(args);
}

const char *text_string(const text *t) {
    return t->bytes != NULL ? t->bytes : "";
}
