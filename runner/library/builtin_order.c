#include "library/builtin_order.h"

#include "base/checked.h"

#include <stdlib.h>

enum {
    /* These decide results. */
    ONE_CHUNK_TERMS = 65536,
    LEAST_CHUNK_TERMS = 16384,
    MAX_CHUNKS = 1024,
    LEAST_LANE_TERMS = 16,
    /* These decide only speed. */
    MAX_GROUP_ITEMS = 256,
    GPU_TOTALS = 2048,
    CPU_TOTALS = 32768,
    CPU_GATHER_SCALARS = 16384,
    CPU_VECTOR_LANES = 8,
};

static uint64_t power_of_two_below(uint64_t value) {
    return UINT64_C(1) << (63 - __builtin_clzll(value | 1));
}

uint64_t builtin_group_items(const device_facts *facts) {
    uint64_t most = min_u64(facts->max_group_items, facts->max_group_extent[0]);
    return device_takes_long_loops(facts) ? 1 : power_of_two_below(min_u64(most, MAX_GROUP_ITEMS));
}

static uint64_t chunk_length_for(uint64_t length) {
    if (length <= ONE_CHUNK_TERMS) {
        return max_u64(length, 1);
    }
    return max_u64(LEAST_CHUNK_TERMS, round_up(divide_up(length, MAX_CHUNKS), BUILTIN_MAX_LANES));
}

uint64_t builtin_chunk_count(uint64_t length) {
    return max_u64(divide_up(length, chunk_length_for(length)), 1);
}

/* For `std`, moments; for `argmin` and `argmax`, a rank and a position. */
uint32_t builtin_total_bytes(reduce_op op) {
    return op == REDUCE_STD ? 32 : reduce_op_finds(op) ? 16 : 8;
}

static builtin_walk walk_of(const view *v) {
    builtin_walk w = {.offset = v->offset, .extent = {1}};
    uint64_t last = 0;
    for (uint32_t axis = v->shape.rank; axis-- > 0;) {
        uint64_t extent = v->shape.extent[axis];
        if (extent <= 1) {
            continue;
        }
        if (w.extent[last] > 1 && v->stride[axis] == w.stride[last] * (int64_t)w.extent[last]) {
            w.extent[last] *= extent;
            continue;
        }
        last += w.extent[last] > 1;
        w.extent[last] = extent;
        w.stride[last] = v->stride[axis];
    }
    w.rank = last + 1;
    return w;
}

/* As many results as keep a group's reads dense and its totals within local memory. */
static uint64_t tile_for(const builtin_order *o, const device_facts *facts) {
    uint64_t items = builtin_group_items(facts);
    uint64_t room = facts->local_memory_bytes / 2 / o->total_bytes;
    if (items > 1) {
        return min_u64(o->across ? GPU_TOTALS : items, room) / o->lanes;
    }
    if (!o->across && o->lanes >= CPU_VECTOR_LANES) {
        return 1;
    }
    return min_u64(min_u64(CPU_TOTALS, room) / o->lanes, BUILTIN_MAX_TILE);
}

static void share_out(builtin_order *o, const device_facts *facts) {
    o->lanes = power_of_two_below(min_u64(o->chunk_length / LEAST_LANE_TERMS, BUILTIN_MAX_LANES));
    o->across = o->count > 1 && llabs(o->kept.stride[0]) < llabs(o->along.stride[0]);
    o->tile = clamp_u64(tile_for(o, facts), 1, o->count);
    o->tasks = divide_up(o->count, o->tile) * o->chunks;
}

builtin_order builtin_first_pass(const extract *how, uint64_t first, uint64_t count,
                                 uint64_t to_index, const device_facts *facts) {
    builtin_order o = {
        .kept = walk_of(&how->kept), .first = first, .count = count, .to_index = to_index};
    if (how->op == REDUCE_NONE) {
        uint64_t items = builtin_group_items(facts);
        o.tile = items > 1 ? items : CPU_GATHER_SCALARS;
        o.tasks = divide_up(count, o.tile);
        return o;
    }
    o.along = walk_of(&how->along);
    o.total_bytes = builtin_total_bytes(how->op);
    o.length = shape_count(&how->along.shape);
    o.chunk_length = chunk_length_for(o.length);
    o.chunks = builtin_chunk_count(o.length);
    share_out(&o, facts);
    return o;
}

builtin_order builtin_second_pass(const builtin_order *first_pass, const device_facts *facts) {
    builtin_order o = {
        .kept = {.rank = 1, .extent = {first_pass->count}, .stride = {(int64_t)first_pass->chunks}},
        .along = {.rank = 1, .extent = {first_pass->chunks}, .stride = {1}},
        .count = first_pass->count,
        .to_index = first_pass->to_index,
        .length = first_pass->length,
        .chunks = 1,
        .chunk_length = first_pass->chunks,
        .from_partials = true,
        .total_bytes = first_pass->total_bytes,
    };
    share_out(&o, facts);
    return o;
}
