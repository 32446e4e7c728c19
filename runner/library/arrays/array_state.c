#include "library/arrays/array_state.h"

static uint32_t find_variant(const arrays *all, array_variant wanted) {
    for (uint32_t i = 0; i < all->variant_count; i++) {
        array_variant v = all->variants[i];
        if (v.kernel == wanted.kernel && v.source == wanted.source && v.result == wanted.result
            && v.lanes == wanted.lanes) {
            return i;
        }
    }
    return NO_INDEX;
}

void arrays_need_kernel(arrays *all, array_variant variant) {
    if (find_variant(all, variant) == NO_INDEX) {
        *ARENA_PUSH(all->arena, all->variants, all->variant_count) = variant;
    }
}

void arrays_need_space(arrays *all, array_space space, uint64_t bytes) {
    all->space_bytes[space] = max_u64(all->space_bytes[space], bytes);
}

bool arrays_launch(arrays *all, array_variant variant, uint64_t tasks, const void *order,
                   device_memory *const *memories, error *err) {
    const array_kernel_spec *spec = array_kernel_spec_of(variant.kernel);
    device_kernel *kernel = all->kernels[find_variant(all, variant)];
    launch_range range = {.rank = 1,
                          .has_local = true,
                          .global = {tasks * all->items, 1, 1},
                          .local = {all->items, 1, 1}};
    bool ok = device_set_value(kernel, 0, order, spec->order_words * sizeof(uint64_t), err);
    for (uint32_t i = 0; ok && i < spec->memories; i++) {
        ok = device_set_memory(kernel, i + 1, memories[i] != NULL ? memories[i] : memories[0], err);
    }
    return ok && (tasks == 0 || device_launch(all->device, kernel, &range, err));
}
