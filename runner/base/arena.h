/* Memory that is given out piece by piece and freed all at once. `arena a = {0}` is an empty one.
 * Pieces are zeroed, and so resident. Allocation never returns NULL: what users bring is bounded
 * by base/limits.h, so a machine that cannot serve it ends the process with status 1. */
#pragma once

#include "base/error.h"

typedef struct arena_chunk arena_chunk;

typedef struct {
    arena_chunk *newest;
    uint64_t held_bytes;
    uint64_t most_bytes; /* for `arena_check_room`; 0 for any */
    bool sealed;
} arena;

/* Aligned to 16 bytes. */
__attribute__((returns_nonnull)) void *arena_alloc(arena *a, uint64_t count, uint64_t item_bytes);

#define ARENA_NEW(a, type) ((type *)arena_alloc((a), 1, sizeof(type)))
#define ARENA_ARRAY(a, type, count) ((type *)arena_alloc((a), (count), sizeof(type)))

/* Returns `items`, or a larger copy, with room for one more than `count`. The array must have
 * grown through this call alone, from NULL and 0. */
__attribute__((returns_nonnull)) void *arena_grow(arena *a, void *items, uint64_t count,
                                                  uint64_t item_bytes);

/* Appends a zeroed item to a growing array and gives its address. */
#define ARENA_PUSH(a, items, count)                                                                \
    ((items) = arena_grow((a), (items), (count), sizeof(__typeof__(*(items)))), &(items)[(count)++])

/* A copy with a NUL behind it. */
char *arena_copy(arena *a, const void *bytes, size_t length);
char *arena_string(arena *a, const char *string);
PRINTF_LIKE(2, 3) char *arena_printf(arena *a, const char *format, ...);

/* For whoever reads what users bring: ERROR_REFUSED if `more_bytes` would pass `most_bytes`. */
MUST_USE bool arena_check_room(const arena *a, uint64_t more_bytes, error *err);

/* An empty arena in memory that is already held, for what must be made anew after the seal. It is
 * never freed, and must not be asked for more than it has, less 64 bytes and 16 for each piece. */
arena arena_within(void *memory, uint64_t size_bytes);

/* From here on an allocation is a bug, and aborts. */
void arena_seal(arena *a);

/* Frees every piece, and leaves an empty arena. */
void arena_free(arena *a);
