/* Threads that compress chunks with zstd while the writer goes on. Chunks come back in the order in
 * which they were given. One thread at a time may call these, and only the first allocates. */
#pragma once

#include "store/file_names.h"

typedef struct compressors compressors;

/* What travels with a chunk. */
typedef struct {
    file_name name;
    const char *output_name;
    bool replaces;       /* a file of fewer frames */
    uint64_t *sum_bytes; /* to which its size is added; may be NULL */
} chunk_order;

typedef struct {
    chunk_order order;
    const void *bytes;
    uint64_t size_bytes;
} compressed_chunk;

uint64_t compressors_memory_bytes(uint64_t largest_chunk_bytes);
compressors *compressors_new(uint64_t largest_chunk_bytes, arena *a);
MUST_USE bool compressors_start(compressors *c, error *err);

bool compressors_are_idle(const compressors *c);
bool compressors_are_full(const compressors *c);

/* Unless they are full. Copies the values, and fills the rest of the chunk with zeros. */
void compressors_give(compressors *c, const chunk_order *order, const void *values,
                      uint64_t value_bytes, uint64_t chunk_bytes);

/* Unless they are idle. Waits for the oldest chunk, which lasts until the next is given. NULL on
 * failure. */
const compressed_chunk *compressors_take(compressors *c, error *err);

/* Drops what was not taken. */
void compressors_stop(compressors *c);
