#include "store/zarr/compressors.h"

#include "host/quiet_thread.h"
#include "output/zarr.h"

#include <errno.h>
#include <semaphore.h>
#include <unistd.h>

/* For a context in memory that the caller gives. The shared library has these calls too. */
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

/* Together they keep up with a fast disk. */
#define THREADS 4
#define STACK_IN_USE_BYTES (64 * KIB)
#define LIBRARY_BYTES (768 * KIB)

typedef struct {
    pthread_t thread;
    sem_t given, compressed;
    ZSTD_CCtx *context;
    unsigned char *plain, *packed;
    uint64_t plain_bytes; /* 0 ends the thread */
    compressed_chunk chunk;
} compressor;

struct compressors {
    compressor each[THREADS];
    uint32_t started;
    uint64_t given, taken;
};

uint64_t compressors_memory_bytes(uint64_t largest_chunk_bytes) {
    uint64_t each_bytes = ZSTD_estimateCCtxSize(ZARR_ZSTD_LEVEL) + largest_chunk_bytes
                          + ZSTD_compressBound(largest_chunk_bytes) + STACK_IN_USE_BYTES;
    return sizeof(compressors) + LIBRARY_BYTES + THREADS * each_bytes;
}

compressors *compressors_new(uint64_t largest_chunk_bytes, arena *a) {
    compressors *c = ARENA_NEW(a, compressors);
    size_t context_bytes = ZSTD_estimateCCtxSize(ZARR_ZSTD_LEVEL);
    for (compressor *one = c->each; one < c->each + THREADS; one++) {
        one->context = ZSTD_initStaticCCtx(arena_alloc(a, context_bytes, 1), context_bytes);
        one->plain = arena_alloc(a, largest_chunk_bytes, 1);
        one->chunk.bytes = one->packed = arena_alloc(a, ZSTD_compressBound(largest_chunk_bytes), 1);
        ZSTD_CCtx_setParameter(one->context, ZSTD_c_compressionLevel, ZARR_ZSTD_LEVEL);
        ZSTD_CCtx_setParameter(one->context, ZSTD_c_contentSizeFlag, 1);
        ZSTD_CCtx_setParameter(one->context, ZSTD_c_checksumFlag, 1);
        sem_init(&one->given, 0, 0);
        sem_init(&one->compressed, 0, 0);
    }
    return c;
}

static void await(sem_t *event) {
    TEMP_FAILURE_RETRY(sem_wait(event));
}

static void *run(void *context) {
    compressor *one = context;
    for (await(&one->given); one->plain_bytes > 0; await(&one->given)) {
        one->chunk.size_bytes =
            ZSTD_compress2(one->context, one->packed, ZSTD_compressBound(one->plain_bytes),
                           one->plain, one->plain_bytes);
        sem_post(&one->compressed);
    }
    return NULL;
}

bool compressors_start(compressors *c, error *err) {
    for (; c->started < THREADS; c->started++) {
        compressor *one = &c->each[c->started];
        if (!quiet_thread_start(&one->thread, run, one, "compresses chunks", err)) {
            return false;
        }
    }
    return true;
}

bool compressors_are_idle(const compressors *c) {
    return c->given == c->taken;
}

bool compressors_are_full(const compressors *c) {
    return c->given - c->taken == THREADS;
}

void compressors_give(compressors *c, const chunk_order *order, const void *values,
                      uint64_t value_bytes, uint64_t chunk_bytes) {
    compressor *one = &c->each[c->given++ % THREADS];
    one->chunk.order = *order;
    one->plain_bytes = chunk_bytes;
    memset(mempcpy(one->plain, values, value_bytes), 0, chunk_bytes - value_bytes);
    sem_post(&one->given);
}

const compressed_chunk *compressors_take(compressors *c, error *err) {
    compressor *one = &c->each[c->taken++ % THREADS];
    await(&one->compressed);
    if (ZSTD_isError(one->chunk.size_bytes)) {
        error_set(err, ERROR_SYSTEM, "cannot make %s: zstd says: %s", one->chunk.order.name.text,
                  ZSTD_getErrorName(one->chunk.size_bytes));
        return NULL;
    }
    return &one->chunk;
}

void compressors_stop(compressors *c) {
    while (!compressors_are_idle(c)) {
        await(&c->each[c->taken++ % THREADS].compressed);
    }
    while (c->started > 0) {
        compressor *one = &c->each[--c->started];
        one->plain_bytes = 0;
        sem_post(&one->given);
        pthread_join(one->thread, NULL);
    }
}
