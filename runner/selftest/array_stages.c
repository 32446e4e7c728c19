#include "selftest/array_stages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const job_buffer *buffer;
    uint8_t *bytes;
} host_array;

typedef struct {
    double key;
    uint64_t position;
} placed_key;

static double get(host_array x, uint64_t i) {
    scalar_type type = x.buffer->type.scalar;
    return number_as_real(scalar_load(type, x.bytes + i * scalar_bytes(type)));
}

/* A value that does not fit leaves the old one, which the comparison then finds. */
static void put(host_array x, uint64_t i, double value) {
    scalar_type type = x.buffer->type.scalar;
    bool fits = scalar_store(type, real_number(value), x.bytes + i * scalar_bytes(type));
    (void)fits;
}

static void scan(host_array from, host_array to, bool is_exclusive) {
    double total = 0;
    for (uint64_t i = 0; i < from.buffer->count; i++) {
        double before = total;
        total += get(from, i);
        put(to, i, is_exclusive ? before : total);
    }
}

static int by_key_and_position(const void *left, const void *right) {
    const placed_key *a = left, *b = right;
    return (a->key != b->key ? a->key < b->key : a->position < b->position) ? -1 : 1;
}

static void permute(host_array x, const placed_key *order, arena *a) {
    uint64_t rows = x.buffer->shape.extent[0], each = x.buffer->bytes / rows;
    const uint8_t *old = memcpy(arena_alloc(a, x.buffer->bytes, 1), x.bytes, x.buffer->bytes);
    for (uint64_t i = 0; i < rows; i++) {
        memcpy(x.bytes + i * each, old + order[i].position * each, each);
    }
}

static void sort(const host_array *all, const job_stage *stage, arena *a) {
    host_array keys = all[stage->sort.keys];
    placed_key *order = ARENA_ARRAY(a, placed_key, keys.buffer->count);
    for (uint64_t i = 0; i < keys.buffer->count; i++) {
        order[i] = (placed_key){get(keys, i), i};
    }
    qsort(order, keys.buffer->count, sizeof *order, by_key_and_position);
    permute(keys, order, a);
    for (uint32_t i = 0; i < stage->sort.with.count; i++) {
        permute(all[stage->sort.with.items[i]], order, a);
    }
}

static void histogram(host_array from, host_array to, const number range[2]) {
    double low = number_as_real(range[0]), high = number_as_real(range[1]);
    double bins = (double)to.buffer->count, width = (high - low) / bins;
    for (uint64_t i = 0; i < from.buffer->count; i++) {
        double x = get(from, i);
        if (x >= low && x <= high) {
            uint64_t bin = (uint64_t)fmin(floor(x / width) - low / width, bins - 1);
            put(to, bin, get(to, bin) + 1);
        }
    }
}

void run_array_stages(const job *j, uint8_t *const *buffers, arena *a) {
    host_array *all = ARENA_ARRAY(a, host_array, j->buffer_count);
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        all[i] = (host_array){&j->buffers[i], buffers[i]};
    }
    for (uint32_t id = 0; id < j->stage_count; id++) {
        const job_stage *stage = j->stages[id];
        if (stage->kind == STAGE_SCAN) {
            scan(all[stage->scan.from], all[stage->scan.to], stage->scan.is_exclusive);
        } else if (stage->kind == STAGE_SORT) {
            sort(all, stage, a);
        } else if (stage->kind == STAGE_HISTOGRAM) {
            histogram(all[stage->histogram.from], all[stage->histogram.to], stage->histogram.range);
        }
    }
}
