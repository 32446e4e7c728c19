/* Tasks count into tables of 32-bit slots, which a second launch adds up. On a CPU each task has a
 * table. On a GPU they share as few as cannot overflow. */
#include "library/arrays/arrays.h"

#include "base/checked.h"
#include "library/arrays/array_state.h"

#define MOST_TABLE_TERMS (UINT64_C(1) << 31)

enum {
    LINE_SLOTS = 32, /* so that no two tables share a line of the cache */
    CPU_LEAST_TASK_TERMS = 32768,
    CPU_LEAST_SLOT_TERMS = 8,
    CPU_TASKS_PER_CORE = 2,
    GPU_TASKS = 1024,
    GPU_LEAST_ITEM_TERMS = 16,
    GPU_MOST_ITEM_TERMS = 1024,
};

/* As in kernels/arrays.cl. */
typedef struct {
    uint64_t length, task_length;
    uint64_t bins, tables, table_slots;
    uint64_t lane_mask;
    histogram_guide guide;
} histogram_order;

static histogram_order order_of(const arrays *all, const job_stage *stage) {
    const job_buffer *from = &all->job->buffers[stage->histogram.from];
    histogram_order o = {.length = from->bytes / scalar_bytes(from->type.scalar),
                         .bins = all->job->buffers[stage->histogram.to].count,
                         .lane_mask = from->type.lanes == 3 ? 3 : 0};
    o.table_slots = round_up(o.bins + 2, LINE_SLOTS);
    if (all->items > 1) {
        o.task_length = all->items
                        * clamp_u64(o.length / (GPU_TASKS * all->items), GPU_LEAST_ITEM_TERMS,
                                    GPU_MOST_ITEM_TERMS);
        o.tables = o.length / MOST_TABLE_TERMS + 1;
        return o;
    }
    uint64_t tasks = CPU_TASKS_PER_CORE * max_u64(all->facts->compute_units, 1);
    uint64_t least = max_u64(CPU_LEAST_TASK_TERMS, CPU_LEAST_SLOT_TERMS * o.table_slots);
    o.task_length = min_u64(max_u64(least, divide_up(o.length, tasks)), MOST_TABLE_TERMS);
    o.tables = max_u64(divide_up(o.length, o.task_length), 1);
    return o;
}

static uint64_t tables_bytes(const histogram_order *o) {
    return capped_mul(o->tables, o->table_slots * sizeof(uint32_t));
}

static array_variant counting_variant(const job *j, const job_stage *stage) {
    scalar_type type = j->buffers[stage->histogram.from].type.scalar;
    return (array_variant){ARRAY_HISTOGRAM, type, type, 1};
}

static array_variant adding_variant(const job *j, const job_stage *stage) {
    scalar_type type = j->buffers[stage->histogram.to].type.scalar;
    return (array_variant){ARRAY_HISTOGRAM_COUNTS, type, type, 1};
}

void histogram_needs(arrays *all, const job_stage *stage) {
    histogram_order o = order_of(all, stage);
    arrays_need_kernel(all, counting_variant(all->job, stage));
    arrays_need_kernel(all, adding_variant(all->job, stage));
    arrays_need_space(all, SPACE_HISTOGRAM_TABLES, tables_bytes(&o));
    all->space_bytes[SPACE_HISTOGRAM_EDGES] += HISTOGRAM_EDGE_COUNT(o.bins) * sizeof(uint64_t);
}

bool arrays_histogram(arrays *all, const job_stage *stage, device_memory *const *memory,
                      error *err) {
    device_memory *tables = all->spaces[SPACE_HISTOGRAM_TABLES];
    device_memory *counted[] = {memory[stage->histogram.from], all->spaces[SPACE_HISTOGRAM_EDGES],
                                tables};
    device_memory *added[] = {tables, memory[stage->histogram.to]};
    histogram_order o = order_of(all, stage), adding = o;
    o.guide = all->guides[stage->id];
    adding.task_length = all->items > 1 ? all->items : CPU_LEAST_TASK_TERMS;
    return device_fill(all->device, tables, NULL, 0, tables_bytes(&o), err)
           && arrays_launch(all, counting_variant(all->job, stage),
                            divide_up(o.length, o.task_length), &o, counted, err)
           && arrays_launch(all, adding_variant(all->job, stage),
                            divide_up(o.bins, adding.task_length), &adding, added, err);
}
