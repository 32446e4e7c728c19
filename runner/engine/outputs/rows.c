#include "engine/outputs/rows.h"

#include "base/checked.h"
#include "job/images.h"

static bool source_of(engine *e, const job_columns *columns, uint64_t index, slot_source *out,
                      error *err) {
    const row_slot *slot = &columns->slots[index];
    uint64_t scalar_index = slot->scalar_index;
    *out = (slot_source){0};
    switch (slot->kind) {
    case SLOT_VAR: out->word = (uint64_t)e->vars[slot->index].integer; return true;
    case SLOT_FOUND:
        if (index > 0 && !slot_locate(slot - 1, &e->scope, &scalar_index, err)) {
            return false;
        }
        out->word = index > 0 && scalar_index != UINT64_MAX;
        return true;
    case SLOT_MOVING_ELEMENT:
        if (!slot_locate(slot, &e->scope, &scalar_index, err)) {
            return false;
        }
        break;
    case SLOT_ELEMENT: break;
    }
    if (scalar_index != UINT64_MAX) {
        uint32_t bytes = scalar_bytes(slot->type);
        *out = (slot_source){e->memory[slot->index], bytes, scalar_index * bytes};
    }
    return true;
}

/* The kernel cannot read an image, so it clears that slot, and the scalar is copied in after it. */
static bool take_slots(engine *e, const job_columns *columns, uint64_t first, uint32_t count,
                       device_memory *to, uint64_t to_slot, error *err) {
    slot_source sources[BUILTIN_ROW_SLOTS], of_images[BUILTIN_ROW_SLOTS];
    for (uint32_t i = 0; i < count; i++) {
        bool is_of_image = slot_reads_image(e->job, &columns->slots[first + i]);
        sources[i] = of_images[i] = (slot_source){0};
        if (!source_of(e, columns, first + i, is_of_image ? &of_images[i] : &sources[i], err)) {
            return false;
        }
    }
    bool ok = builtins_fill_slots(e->builtins, sources, count, to, to_slot, err);
    for (uint32_t i = 0; ok && i < count; i++) {
        const slot_source *s = &of_images[i];
        ok = s->memory == NULL
             || device_copy(e->device, s->memory, s->word, to, (to_slot + i) * SLOT_BYTES,
                            s->size_bytes, err);
    }
    return ok;
}

bool row_take(engine *e, const job_columns *columns, const extract_order *order, error *err) {
    for (uint64_t done = 0; done < order->count; done += BUILTIN_ROW_SLOTS) {
        uint32_t count = (uint32_t)min_u64(order->count - done, BUILTIN_ROW_SLOTS);
        if (!take_slots(e, columns, order->first + done, count, order->to,
                        order->to_offset_bytes / SLOT_BYTES + done, err)) {
            return false;
        }
    }
    return true;
}
