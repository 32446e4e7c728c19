/* `swap: [a, b]` */
#include "load/stage_loader.h"

static bool load(stage_draft *d) {
    const node *list = stage_node(d, d->key);
    const index_list *swap = &d->stage->swap;
    if (!stage_read_buffers(d, d->key, BUFFER_SWAPPED, &d->stage->swap)) {
        return false;
    }
    for (uint32_t i = 0; i < swap->count; i++) {
        const job_buffer *first = &d->r->buffers[swap->items[0]];
        const job_buffer *b = &d->r->buffers[swap->items[i]];
        if (!buffers_have_one_type(first, b) || !shape_equal(&first->shape, &b->shape)
            || (first->start == START_SCRATCH) != (b->start == START_SCRATCH)) {
            return stage_refuse_pair(d, list->items[i], swap->items[0], swap->items[i],
                                     "swapped buffers must agree in type, shape and scratch");
        }
        if ((first->image == IMAGE_NONE) != (b->image == IMAGE_NONE)) {
            return fail_at(d->r->err, list->items[i]->place,
                           "only one of \"%s\" and \"%s\" is an image, so they cannot trade their "
                           "memory; make both images, or use `copy`",
                           first->name, b->name);
        }
        buffer_state *state = &d->r->buffer_states[swap->items[i]];
        if (state->swapped_in == d->stage->id + 1) {
            return stage_refuse_twice(d, list->items[i]);
        }
        state->swapped_in = d->stage->id + 1;
    }
    return swap->count >= 2 || fail_at(d->r->err, list->place, "a swap needs two buffers or more");
}

const stage_loader stage_loader_swap = {.load = load};
