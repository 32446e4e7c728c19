/* Launches every variant once, on blank buffers, and measures what the driver holds. */
#include "engine/state.h"

#include "base/checked.h"
#include "bind/range.h"
#include "engine/dry_run.h"
#include "engine/variants.h"
#include "host/resident.h"

#include <string.h>

/* Large memory comes from the system as zeros and costs nothing until it is touched; small memory
 * comes from the heap, so it is cleared. */
#define CLEARED_BYTES (128 * KIB)
/* Room behind a buffer for a guessed range, at the widest element. */
#define GUESS_MARGIN_BYTES (2 * RANGE_LARGE_GRID_ITEMS * ELEMENT_MAX_BYTES)
#define STAND_IN_LOCAL_BYTES 128

static bool blank_buffer(engine *e, uint32_t index, const launch_variant *variant, error *err) {
    const device_facts *facts = e->what->device;
    bool is_image = e->job->buffers[index].image != IMAGE_NONE;
    uint64_t bytes = max_u64(e->job->buffers[index].bytes, is_image ? 0 : ELEMENT_MAX_BYTES);
    if (variant->is_guess && !is_image && facts->kind == DEVICE_KIND_CPU) {
        bytes = min_u64(bytes + GUESS_MARGIN_BYTES, facts->largest_buffer_bytes);
    }
    uint64_t cleared = facts->kind == DEVICE_KIND_CPU ? min_u64(bytes, CLEARED_BYTES) : bytes;
    return (is_image ? device_allocate_image(e->device, &e->what->binding->images[index],
                                             &e->memory[index], err)
                     : device_allocate(e->device, bytes, false, &e->memory[index], err))
           && device_fill(e->device, e->memory[index], NULL, 0, cleared, err);
}

/* An expression may have no value at the first step, and still be sound when its stage runs. */
static bool set_stand_in(engine *e, const launcher *l, uint32_t index, error *err) {
    const bound_argument *argument = &l->bound->arguments[index];
    if (argument->declared->kind == DECLARED_LOCAL) {
        return device_set_value(l->kernel, index, NULL, STAND_IN_LOCAL_BYTES, err);
    }
    return device_set_value(l->kernel, index, arena_alloc(&e->arena, argument->size_bytes, 1),
                            argument->size_bytes, err);
}

static bool set_arguments(engine *e, const launch_variant *variant, error *err) {
    const launcher *l = &e->launchers[variant->stage];
    bool local_fits = bound_kernel_check_local(l->bound, &e->scope, err);
    bool ok = true;
    for (uint32_t i = 0; ok && i < l->bound->signature->facts.argument_count; i++) {
        const bound_argument *argument = &l->bound->arguments[i];
        if (argument->buffer != NO_INDEX) {
            ok = (e->memory[argument->buffer] != NULL
                  || blank_buffer(e, argument->buffer, variant, err))
                 && device_set_memory(l->kernel, i, e->memory[argument->buffer], err);
        } else if (argument->declared->kind == DECLARED_LOCAL && argument->uses != 0
                   && !local_fits) {
            ok = set_stand_in(e, l, i, err);
        } else {
            ok = bound_argument_set(argument, &e->scope, l->kernel, i, err)
                 || set_stand_in(e, l, i, err);
        }
    }
    return ok;
}

static bool launch_once(engine *e, const launch_variant *variant, error *err) {
    if (!set_arguments(e, variant, err)
        || !device_launch(e->device, e->launchers[variant->stage].kernel, &variant->range, err)
        || !batch_drain(&e->batch, err)) {
        return fail_within(err, "%s", e->job->stages[variant->stage]->label);
    }
    device_release_memory(e->device);
    memset(e->memory, 0, e->job->buffer_count * sizeof(device_memory *));
    return true;
}

static bool is_listed(index_list list, uint32_t item) {
    for (uint32_t i = 0; i < list.count; i++) {
        if (list.items[i] == item) {
            return true;
        }
    }
    return false;
}

static bool launch_all(engine *e, index_list skipped, error *err) {
    variant_list variants = variants_list(e->what, &e->arena);
    e->scope = dry_run_scope(e->job, &e->arena);
    e->memory = ARENA_ARRAY(&e->arena, device_memory *, e->job->buffer_count);
    /* A kernel that overruns a buffer may have its effect only after the last launch. That stretch
     * counts as one more variant, and to skip it skips them all. */
    bool skips_all = is_listed(skipped, variants.count);
    for (uint32_t i = 0; !skips_all && i < variants.count; i++) {
        e->link->variant = i + 1;
        batch_resume_watch(&e->batch);
        if (!is_listed(skipped, i) && !launch_once(e, &variants.items[i], err)) {
            return false;
        }
    }
    e->link->variant = skips_all ? 0 : variants.count + 1;
    e->link->compiling = skips_all; /* only our own kernels follow, with nothing to do */
    batch_pause_watch(&e->batch);
    for (wrapped *w = e->wrapped; w != NULL; w = w->next) {
        if (!wrapped_warm(w, e->device, &e->arena, err)) {
            return false;
        }
    }
    return ffts_warm(e->ffts, err) && builtins_warm(e->builtins, err) && arrays_warm(e->arrays, err)
           && device_drain(e->device, err);
}

bool engine_warm_up(const engine_job *what, index_list skipped, driver_reading *out, error *err) {
    engine e;
    bool ok = engine_build(&e, what, NULL, err);
    uint64_t building_bytes = resident_memory_of(0).peak_bytes;
    ok = ok && launch_all(&e, skipped, err);
    if (ok) {
        device_release_memory(e.device);
        out->resident_bytes = max_u64(building_bytes, resident_memory_of(0).now_bytes);
        out->fft = ffts_memory(e.ffts);
        out->gpu_bytes = holdings_gpu_bytes(&e.holdings);
    }
    e.link->compiling = false;
    engine_close(&e, ok);
    return ok;
}
