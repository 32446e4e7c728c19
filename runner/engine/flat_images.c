/* Lets an image's name hold a flat copy of its pixels while one of clrunner's own kernels works on
 * it, so that no stage and no output need know of images. */
#include "engine/state.h"

#include "job/images.h"

struct flat_image {
    device_memory *spare; /* the flat buffer; or the image, while its name holds that buffer */
    uint32_t buffer;
    bool is_written;
};

bool flat_images_allocate(engine *e, error *err) {
    flat_images flats = job_flat_images(e->job);
    e->flats = flats.count > 0 ? ARENA_ARRAY(&e->arena, flat_image, flats.count) : NULL;
    for (uint32_t i = 0; i < flats.count; i++) {
        if (!device_allocate(e->device, flats.each_bytes, false, &e->flats[i].spare, err)
            || !device_fill(e->device, e->flats[i].spare, NULL, 0, flats.each_bytes, err)) {
            return fail_within(err, "the flat copy of an image");
        }
    }
    return true;
}

static bool trade(engine *e, flat_image *flat, bool copies, error *err) {
    device_memory *held = e->memory[flat->buffer];
    e->memory[flat->buffer] = flat->spare;
    flat->spare = held;
    return !copies
           || device_copy(e->device, held, 0, e->memory[flat->buffer], 0,
                          e->job->buffers[flat->buffer].bytes, err);
}

static bool flatten(engine *e, uint32_t buffer, bool is_written, error *err) {
    flat_image *flat = &e->flats[e->flat_count++];
    *flat = (flat_image){flat->spare, buffer, is_written};
    return trade(e, flat, true, err);
}

bool images_flatten_for_stage(engine *e, const job_stage *stage, error *err) {
    uint32_t use = 0;
    bool ok = true;
    for (uint32_t i = 0;
         ok && e->flats != NULL && (i = stage_next_flat_image(e->job, stage, i, &use)) != NO_INDEX;
         i++) {
        ok = flatten(e, i, (use & BUFFER_WRITTEN) != 0, err);
    }
    return ok;
}

bool images_flatten_for_output(engine *e, const job_output *output, error *err) {
    return !output_needs_flat_image(e->job, output) || flatten(e, output->buffer, false, err);
}

bool images_restore(engine *e, bool succeeded, error *err) {
    while (e->flat_count > 0) {
        flat_image *flat = &e->flats[--e->flat_count];
        succeeded = trade(e, flat, succeeded && flat->is_written, err) && succeeded;
    }
    return succeeded;
}
