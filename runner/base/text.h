/* A string that grows in an arena: `text t = {.arena = a}`. */
#pragma once

#include "base/arena.h"

typedef struct {
    arena *arena;
    char *bytes; /* NULL while empty; read it through `text_string` */
    size_t length;
    size_t capacity;
} text;

void text_add_bytes(text *t, const void *bytes, size_t length);
void text_add(text *t, const char *string);
PRINTF_LIKE(2, 3) void text_printf(text *t, const char *format, ...);
const char *text_string(const text *t);
