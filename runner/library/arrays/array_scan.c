/* Running sums. The order of adding follows from the number of terms alone:
 * 1. Eight terms make a row, whose running sums are made by a fixed tree.
 * 2. Sixteen rows make a run, and runs make chunks of equal length. Each is added up in order.
 * 3. A result is `chunks before + (runs before in the chunk + (rows before in the run + row's))`.
 * So a term that is not negative never lowers the sum, and an exclusive scan is the inclusive one
 * moved along. The device decides only who does which part. */
#include "library/arrays/arrays.h"

#include "base/checked.h"
#include "library/arrays/array_state.h"

enum {
    /* These decide results. */
    TILE_TERMS = 2048,
    LEAST_CHUNK_TERMS = 16384,
    MOST_CHUNKS = 1024,
    /* These decide only speed. */
    CPU_LONE_CHUNKS = 4,
    CPU_TASK_BYTES = 2 * 1024 * 1024,
    CPU_CACHE_BYTES = 32 * 1024 * 1024,
};

/* As in kernels/arrays.cl. */
typedef struct {
    uint64_t length, chunk_length, task_chunks;
    uint64_t write_from, write_end;
    uint64_t total_from, total_end;
    uint64_t is_exclusive, bypasses_cache;
} scan_order;

static array_variant variant_of(const job *j, const job_stage *stage) {
    element_type from = j->buffers[stage->scan.from].type;
    return (array_variant){ARRAY_SCAN, from.scalar, j->buffers[stage->scan.to].type.scalar,
                           from.lanes};
}

static uint64_t chunk_length_for(uint64_t length) {
    return max_u64(LEAST_CHUNK_TERMS, round_up(divide_up(length, MOST_CHUNKS), TILE_TERMS));
}

void scan_needs(arrays *all, const job_stage *stage) {
    const job_buffer *from = &all->job->buffers[stage->scan.from];
    uint64_t chunks = divide_up(from->count, chunk_length_for(from->count));
    arrays_need_kernel(all, variant_of(all->job, stage));
    arrays_need_space(all, SPACE_SCAN_TOTALS, chunks * from->type.lanes * sizeof(uint64_t));
}

/* One launch adds up a batch of chunks, and the next writes their running sums. A GPU has one
 * batch. A CPU's fit in the cache, so that the terms come from memory only once. */
bool arrays_scan(arrays *all, const job_stage *stage, device_memory *const *memory, error *err) {
    const job_buffer *from = &all->job->buffers[stage->scan.from];
    array_variant variant = variant_of(all->job, stage);
    device_memory *memories[] = {memory[stage->scan.from], memory[stage->scan.to],
                                 all->spaces[SPACE_SCAN_TOTALS]};
    scan_order o = {.length = from->count,
                    .chunk_length = chunk_length_for(from->count),
                    .task_chunks = 1,
                    .is_exclusive = stage->scan.is_exclusive};
    uint64_t chunks = divide_up(o.length, o.chunk_length), batch = chunks;
    uint64_t tasks = chunks * variant.lanes, cores = max_u64(all->facts->compute_units, 1);
    if (chunks == 0) {
        return true;
    }
    if (all->items == 1) {
        uint64_t cached = divide_up(CPU_TASK_BYTES, o.chunk_length * element_bytes(from->type));
        tasks = chunks <= CPU_LONE_CHUNKS ? 1 : min_u64(cores, chunks);
        o.task_chunks = tasks == 1 ? chunks : min_u64(cached, divide_up(chunks, tasks));
        batch = tasks * o.task_chunks;
        o.bypasses_cache = stage->scan.to != stage->scan.from
                           && all->job->buffers[stage->scan.to].bytes > CPU_CACHE_BYTES;
    }
    o.total_end = o.task_chunks == chunks ? chunks : 0; /* a lone task needs no totals */
    while (o.write_end < chunks) {
        o.write_from = o.write_end;
        o.total_from = o.write_end = o.total_end;
        o.total_end = min_u64(o.total_end + batch, chunks);
        if (!arrays_launch(all, variant, tasks, &o, memories, err)) {
            return false;
        }
    }
    return true;
}
