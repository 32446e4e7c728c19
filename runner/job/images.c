#include "job/images.h"

#include "job/view.h"

bool job_has_images(const job *j) {
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        if (j->buffers[i].image != IMAGE_NONE) {
            return true;
        }
    }
    return false;
}

uint32_t stage_next_flat_image(const job *j, const job_stage *stage, uint32_t first,
                               uint32_t *use) {
    bool only_moves_bytes = stage->kind == STAGE_SWAP || stage->kind == STAGE_COPY
                            || stage->kind == STAGE_FILL || stage->kind == STAGE_READ;
    uint32_t next = NO_INDEX;
    for (uint32_t t = 0; !only_moves_bytes && t < stage->term_count; t++) {
        const stage_term *term = &stage->terms[t];
        for (uint32_t i = 0; term->kind == TERM_BUFFERS && i < term->count; i++) {
            uint32_t buffer = term->buffers[i];
            if (buffer >= first && buffer <= next && buffer != NO_INDEX
                && j->buffers[buffer].image != IMAGE_NONE) {
                *use = term->use | (buffer == next ? *use : 0);
                next = buffer;
            }
        }
    }
    return next;
}

bool slot_reads_image(const job *j, const row_slot *slot) {
    return (slot->kind == SLOT_ELEMENT || slot->kind == SLOT_MOVING_ELEMENT)
           && j->buffers[slot->index].image != IMAGE_NONE;
}

bool output_reads_image(const job *j, const job_output *output) {
    for (uint32_t i = 0; output->columns != NULL && i < output->columns->slot_count; i++) {
        if (slot_reads_image(j, &output->columns->slots[i])) {
            return true;
        }
    }
    return output->buffer != NO_INDEX && j->buffers[output->buffer].image != IMAGE_NONE;
}

bool output_needs_flat_image(const job *j, const job_output *output) {
    bool is_copied = output->how.op == REDUCE_NONE && output->over.op == REDUCE_NONE
                     && output->points == NULL && view_is_contiguous(&output->how.kept);
    return output->buffer != NO_INDEX && output_reads_image(j, output) && !is_copied;
}

static void need(flat_images *flats, uint32_t count, const job_buffer *image) {
    flats->count = count > flats->count ? count : flats->count;
    flats->each_bytes = max_u64(flats->each_bytes, image->bytes);
}

flat_images job_flat_images(const job *j) {
    flat_images flats = {0};
    for (uint32_t id = 0; id < j->stage_count; id++) {
        uint32_t count = 0, use = 0;
        for (uint32_t i = 0; (i = stage_next_flat_image(j, j->stages[id], i, &use)) != NO_INDEX;
             i++) {
            need(&flats, ++count, &j->buffers[i]);
        }
    }
    for (uint32_t i = 0; i < j->output_count; i++) {
        if (output_needs_flat_image(j, &j->outputs[i])) {
            need(&flats, 1, &j->buffers[j->outputs[i].buffer]);
        }
    }
    return flats;
}
