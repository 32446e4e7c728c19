#include "base/arena.h"

#include "base/checked.h"
#include "base/units.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Clang has this header only where its sanitizers are installed. */
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes) ((void)0)
#endif

#define ALIGNMENT 16
#define FIRST_CHUNK_BYTES (16 * KIB)
#define LARGEST_CHUNK_BYTES MIB
#define FIRST_ARRAY_ITEMS 4

struct arena_chunk {
    arena_chunk *older;
    uint64_t size_bytes;
    uint64_t used_bytes;
    alignas(ALIGNMENT) unsigned char bytes[];
};

static arena_chunk *new_chunk(arena *a, uint64_t size_bytes) {
    arena_chunk *chunk = size_bytes < PTRDIFF_MAX / 2 ? malloc(sizeof *chunk + size_bytes) : NULL;
    if (chunk == NULL) {
        fputs("clrunner: out of memory\n", stderr);
        _exit(EXIT_TRY_AGAIN);
    }
    *chunk = (arena_chunk){.size_bytes = size_bytes};
    ASAN_POISON_MEMORY_REGION(chunk->bytes, size_bytes);
    a->held_bytes += size_bytes;
    return chunk;
}

static arena_chunk *chunk_with_room(arena *a, uint64_t bytes) {
    arena_chunk *newest = a->newest;
    if (newest != NULL && newest->size_bytes - newest->used_bytes >= bytes) {
        return newest;
    }
    uint64_t usual = clamp_u64(a->held_bytes, FIRST_CHUNK_BYTES, LARGEST_CHUNK_BYTES);
    bool alone = bytes > usual / 4;
    arena_chunk *chunk = new_chunk(a, alone ? bytes : usual);
    /* A large piece goes behind the newest chunk, whose room is still of use. */
    arena_chunk **link = alone && newest != NULL ? &newest->older : &a->newest;
    chunk->older = *link;
    *link = chunk;
    return chunk;
}

void *arena_alloc(arena *a, uint64_t count, uint64_t item_bytes) {
    if (a->sealed) {
        fputs("clrunner: internal error: allocation after the memory was sealed\n", stderr);
        abort();
    }
    uint64_t bytes = capped_mul(count, item_bytes);
    /* The spare byte keeps pieces apart, so that AddressSanitizer sees an overrun. */
    uint64_t taken = round_up(capped_add(bytes, 1), ALIGNMENT);
    arena_chunk *chunk = chunk_with_room(a, taken);
    void *piece = chunk->bytes + chunk->used_bytes;
    chunk->used_bytes += taken;
    ASAN_UNPOISON_MEMORY_REGION(piece, bytes);
    return memset(piece, 0, bytes);
}

void *arena_grow(arena *a, void *items, uint64_t count, uint64_t item_bytes) {
    if (items == NULL) {
        return arena_alloc(a, FIRST_ARRAY_ITEMS, item_bytes);
    }
    bool full = count >= FIRST_ARRAY_ITEMS && (count & (count - 1)) == 0;
    if (!full) {
        return items;
    }
    return memcpy(arena_alloc(a, 2 * count, item_bytes), items, count * item_bytes);
}

char *arena_copy(arena *a, const void *bytes, size_t length) {
    char *copy = arena_alloc(a, capped_add(length, 1), 1);
    return length > 0 ? memcpy(copy, bytes, length) : copy;
}

char *arena_string(arena *a, const char *string) {
    return arena_copy(a, string, strlen(string));
}

char *arena_printf(arena *a, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *string = arena_alloc(a, size, 1);
    va_start(args, format);
    vsnprintf(string, size, format, args);
    va_end(args);
    return string;
}

bool arena_check_room(const arena *a, uint64_t more_bytes, error *err) {
    return a->most_bytes == 0 || capped_add(a->held_bytes, more_bytes) <= a->most_bytes
           || fail(err, ERROR_REFUSED,
                   "reading this takes more than the %s that the budget leaves for it; raise the "
                   "budget, or move data into data files",
                   format_bytes(a->most_bytes).text);
}

arena arena_within(void *memory, uint64_t size_bytes) {
    arena_chunk *chunk = memory;
    *chunk = (arena_chunk){.size_bytes = size_bytes - sizeof *chunk};
    ASAN_POISON_MEMORY_REGION(chunk->bytes, chunk->size_bytes);
    return (arena){chunk, .held_bytes = size_bytes};
}

void arena_seal(arena *a) {
    a->sealed = true;
}

void arena_free(arena *a) {
    arena_chunk *chunk = a->newest;
    *a = (arena){0};
    while (chunk != NULL) {
        arena_chunk *older = chunk->older;
        ASAN_UNPOISON_MEMORY_REGION(chunk->bytes, chunk->size_bytes);
        free(chunk);
        chunk = older;
    }
}
