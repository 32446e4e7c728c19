#include "engine/rows.h"

#include "base/checked.h"
#include "job/columns.h"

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

bool row_take(engine *e, const job_columns *columns, const extract_order *order, error *err) {
    slot_source sources[BUILTIN_ROW_SLOTS];
    for (uint64_t done = 0; done < order->count; done += BUILTIN_ROW_SLOTS) {
        uint32_t count = (uint32_t)min_u64(order->count - done, BUILTIN_ROW_SLOTS);
        for (uint32_t i = 0; i < count; i++) {
            if (!source_of(e, columns, order->first + done + i, &sources[i], err)) {
                return false;
            }
        }
        if (!builtins_fill_slots(e->builtins, sources, count, order->to,
                                 order->to_offset_bytes / SLOT_BYTES + done, err)) {
            return false;
        }
    }
    return true;
}
