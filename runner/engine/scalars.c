/* Reads single scalars of buffers for expressions. Each read waits for the device, so the last few
 * are remembered until the next command. */
#include "engine/state.h"

static const remembered_scalar *recall(engine *e, const device_memory *memory, uint64_t index) {
    if (e->remembered_at_command != device_command_count(e->device)) {
        e->remembered_count = 0;
    }
    for (uint32_t i = 0; i < e->remembered_count && i < REMEMBERED_SCALARS; i++) {
        if (e->remembered[i].memory == memory && e->remembered[i].index == index) {
            return &e->remembered[i];
        }
    }
    return NULL;
}

bool buffer_read_scalar(void *context, uint32_t buffer, uint64_t scalar_index, number *out,
                        error *err) {
    engine *e = context;
    scalar_type type = e->job->buffers[buffer].type.scalar;
    const remembered_scalar *known = recall(e, e->memory[buffer], scalar_index);
    if (known == NULL) {
        remembered_scalar *fresh = &e->remembered[e->remembered_count++ % REMEMBERED_SCALARS];
        *fresh = (remembered_scalar){e->memory[buffer], scalar_index, 0};
        if (!device_read_later(e->device, e->memory[buffer], scalar_index * scalar_bytes(type),
                               scalar_bytes(type), &fresh->bits, err)
            || !batch_drain(&e->batch, err)) {
            return false;
        }
        e->remembered_at_command = device_command_count(e->device);
        known = fresh;
    }
    *out = scalar_load(type, &known->bits);
    return true;
}
