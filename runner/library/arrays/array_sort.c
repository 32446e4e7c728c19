/* A radix sort from the lowest byte up, between the keys' buffer and a copy. One buffer of 4-byte
 * rows goes along with the keys. Otherwise their positions do, and the rows are gathered after. */
#include "library/arrays/arrays.h"

#include "base/checked.h"
#include "library/arrays/array_state.h"

enum {
    DIGITS = 256,
    VALUE_BYTES = 4,
    CPU_LEAST_TASK_KEYS = 16384,
    CPU_TASKS_PER_CORE = 2,
    GPU_LEAST_ITEM_KEYS = 8,
    GPU_MOST_TASKS = 512, /* each reads the counts of all */
    GPU_ITEM_WORDS = 4,
};

/* As in kernels/arrays.cl. */
typedef struct {
    uint64_t length, tasks, task_length;
    uint64_t shift;
    uint64_t counts, moves;
    uint64_t has_values;
    uint64_t numbers;
} sort_order;

typedef struct {
    uint64_t words, row_words, task_words;
} permute_order;

static uint64_t task_length_for(const arrays *all, uint64_t length) {
    if (all->items > 1) {
        return all->items
               * max_u64(GPU_LEAST_ITEM_KEYS, divide_up(length, GPU_MOST_TASKS * all->items));
    }
    uint64_t tasks = CPU_TASKS_PER_CORE * max_u64(all->facts->compute_units, 1);
    return max_u64(CPU_LEAST_TASK_KEYS, divide_up(length, tasks));
}

static array_variant sort_variant(const job_buffer *keys) {
    return (array_variant){ARRAY_SORT, keys->type.scalar, keys->type.scalar, 1};
}

static uint64_t row_bytes(const job_buffer *b) {
    return b->bytes / max_u64(b->shape.extent[0], 1);
}

static element_type word_of(const job_buffer *b) {
    uint64_t bytes = row_bytes(b);
    return (element_type){.scalar = bytes % 4 == 0 ? SCALAR_UINT : SCALAR_UCHAR,
                          .lanes = bytes % 16 == 0 ? 4 : 1};
}

static array_variant permute_variant(element_type word) {
    return (array_variant){ARRAY_PERMUTE, word.scalar, word.scalar, word.lanes};
}

static bool needs_positions(const job *j, index_list with) {
    return with.count > 1
           || (with.count == 1 && row_bytes(&j->buffers[with.items[0]]) != VALUE_BYTES);
}

void sort_needs(arrays *all, const job_stage *stage) {
    const job *j = all->job;
    const job_buffer *keys = &j->buffers[stage->sort.keys];
    index_list with = stage->sort.with;
    uint64_t tasks = divide_up(keys->count, task_length_for(all, keys->count));
    arrays_need_kernel(all, sort_variant(keys));
    arrays_need_space(all, SPACE_SORT_COUNTS, tasks * DIGITS * sizeof(uint32_t));
    arrays_need_space(all, SPACE_SORT_COPY, keys->bytes);
    arrays_need_space(all, SPACE_SORT_VALUES, with.count > 0 ? keys->count * VALUE_BYTES : 0);
    for (uint32_t i = 0; i < with.count && needs_positions(j, with); i++) {
        const job_buffer *rows = &j->buffers[with.items[i]];
        arrays_need_kernel(all, permute_variant(word_of(rows)));
        arrays_need_space(all, SPACE_SORT_COPY, rows->bytes);
        arrays_need_space(all, SPACE_SORT_ORDER, keys->count * VALUE_BYTES);
    }
}

/* `values` may be NULL. With `numbers` it gets the keys' former positions. */
static bool sort_keys(arrays *all, const job_buffer *buffer, device_memory *keys,
                      device_memory *values, bool numbers, error *err) {
    device_memory *key_homes[] = {keys, all->spaces[SPACE_SORT_COPY]};
    device_memory *value_homes[] = {values, all->spaces[SPACE_SORT_VALUES]};
    uint32_t passes = scalar_bytes(buffer->type.scalar);
    sort_order o = {.length = buffer->count,
                    .task_length = task_length_for(all, buffer->count),
                    .has_values = values != NULL};
    o.tasks = divide_up(o.length, o.task_length);
    bool ok = true;
    for (uint32_t pass = 0; ok && pass < passes; pass++) {
        uint32_t from = pass % 2, to = 1 - from;
        device_memory *memories[] = {key_homes[from], key_homes[to], value_homes[from],
                                     value_homes[to], all->spaces[SPACE_SORT_COUNTS]};
        o.shift = UINT64_C(8) * pass;
        o.numbers = numbers && pass == 0;
        o.counts = true;
        o.moves = false;
        ok = o.tasks == 1 || arrays_launch(all, sort_variant(buffer), o.tasks, &o, memories, err);
        o.counts = o.tasks == 1;
        o.moves = true;
        ok = ok && arrays_launch(all, sort_variant(buffer), o.tasks, &o, memories, err);
    }
    if (!ok || passes % 2 == 0) {
        return ok;
    }
    return device_copy(all->device, key_homes[1], 0, keys, 0, buffer->bytes, err)
           && (values == NULL
               || device_copy(all->device, value_homes[1], 0, values, 0, o.length * VALUE_BYTES,
                              err));
}

static bool permute(arrays *all, const job_buffer *buffer, device_memory *rows, error *err) {
    device_memory *memories[] = {rows, all->spaces[SPACE_SORT_COPY], all->spaces[SPACE_SORT_ORDER]};
    element_type word = word_of(buffer);
    permute_order o = {.words = buffer->bytes / element_bytes(word),
                       .row_words = row_bytes(buffer) / element_bytes(word)};
    o.task_words = all->items > 1 ? all->items * GPU_ITEM_WORDS : task_length_for(all, o.words);
    uint64_t tasks = divide_up(o.words, o.task_words);
    return tasks == 0
           || (arrays_launch(all, permute_variant(word), tasks, &o, memories, err)
               && device_copy(all->device, memories[1], 0, rows, 0, buffer->bytes, err));
}

bool arrays_sort(arrays *all, const job_stage *stage, device_memory *const *memory, error *err) {
    const job *j = all->job;
    const job_buffer *keys = &j->buffers[stage->sort.keys];
    index_list with = stage->sort.with;
    if (keys->count < 2) {
        return true;
    }
    if (!needs_positions(j, with)) {
        device_memory *values = with.count > 0 ? memory[with.items[0]] : NULL;
        return sort_keys(all, keys, memory[stage->sort.keys], values, false, err);
    }
    bool ok =
        sort_keys(all, keys, memory[stage->sort.keys], all->spaces[SPACE_SORT_ORDER], true, err);
    for (uint32_t i = 0; ok && i < with.count; i++) {
        ok = permute(all, &j->buffers[with.items[i]], memory[with.items[i]], err);
    }
    return ok;
}
