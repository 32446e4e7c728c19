/* Opens a job on its device, commits and seals its memory, and closes it. */
#include "engine/state.h"

#include "base/checked.h"
#include "base/clock.h"
#include "engine/outputs/windows.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define HEAP_PIECE_BYTES (32 * KIB)
#define SMALLEST_PAGE_BYTES (4 * KIB)
#define OWN_MAPPING_BYTES (128 * KIB)

static bool build_forms(engine *e, const form_choice *choice, error *err) {
    form_subject subject = forms_subject(e->what);
    e->fusion = NULL;
    for (uint32_t id = 0; id < e->job->stage_count; id++) {
        e->launchers[id].choice = choice;
        e->launchers[id].wrapped = NULL;
        e->launchers[id].primed = false;
    }
    for (uint32_t i = 0; choice != NULL && i < choice->count; i++) {
        const form_shape *chosen = &choice->forms[i];
        wrapped *kernel = NULL;
        if (!wrapped_open(&e->wrapped, &subject, chosen, e->device, &e->arena, &kernel, err)) {
            return false;
        }
        if (form_fuses(chosen->kind)) {
            e->fusion = fused_open(e, kernel, choice);
        } else {
            e->launchers[chosen->stage].wrapped = kernel;
        }
    }
    return true;
}

bool forms_apply(engine *e, const form_choice *choice, error *err) {
    e->link->compiling = true;
    bool built = build_forms(e, choice, err);
    e->link->compiling = false;
    return built;
}

static bool build_kernels(engine *e, error *err) {
    e->link->compiling = true;
    bool built = launchers_open(e->what, e->device, &e->arena, &e->launchers, err)
                 && build_forms(e, e->what->forms, err)
                 && ffts_open(e->job, e->device, &e->arena, &e->ffts, err)
                 && builtins_open(e->job, e->device, &e->arena, &e->builtins, err)
                 && arrays_open(e->job, e->device, &e->arena, &e->arrays, err);
    e->link->compiling = false;
    return built;
}

bool engine_device_open(engine_device *on, const device_facts *facts, bool is_metered, error *err) {
#ifdef M_MMAP_THRESHOLD
    /* Left to itself the threshold rises, and large pieces would stay in the heap when freed. */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
#endif
    *on = (engine_device){0};
    on->has_failed = !device_open(facts, &on->arena, &on->device, err)
                     || (is_metered && !gpu_meter_open(on->device, &on->arena, &on->meter, err));
    return !on->has_failed;
}

void engine_device_close(engine_device *on, engine_link *link) {
    if (!on->has_failed) {
        link->busy_since_ns = clock_now_ns();
        device_close(on->device);
        arena_free(&on->arena);
    }
}

bool engine_build(engine *e, const engine_job *what, const engine_order *order, error *err) {
    *e = (engine){.what = what, .order = order, .job = what->job, .link = what->link};
    e->layout = order != NULL ? &order->plan->layout : NULL;
    e->on = order != NULL && order->on != NULL ? order->on : &e->own_device;
    bool is_trial = order != NULL && order->folder == NULL; /* readings would upset its timings */
    if (e->on == &e->own_device && !engine_device_open(e->on, what->device, !is_trial, err)) {
        return false;
    }
    e->device = e->on->device;
    device_clear(e->device, &e->arena);
    e->batch = (batcher){.device = e->device, .link = e->link, .open = 1};
    e->holdings = (holdings){.device = what->device, .link = e->link, .meter = e->on->meter};
    return build_kernels(e, err);
}

static void allocate_host_state(engine *e) {
    const job *j = e->job;
    e->vars = ARENA_ARRAY(&e->arena, number, j->var_count);
    e->frames = ARENA_ARRAY(&e->arena, frame_clock, j->output_count);
    e->has_run = ARENA_ARRAY(&e->arena, bool, j->stage_count);
    e->scope = (expr_scope){
        .vars = e->vars, .counters = e->counters, .read_scalar = buffer_read_scalar, .context = e};
    for (uint32_t i = 0; i < j->var_count; i++) {
        e->vars[i] = j->vars[i].value;
    }
    checkpoint_prepare(e);
    profile_open(e);
}

/* This launches, so it comes after all else is allocated. Only a run that stores results needs to
 * know that they are right. */
static bool prepare_ffts(engine *e, error *err) {
    if (!ffts_allocate(e->ffts, err)) {
        return false;
    }
    batch_pause_watch(&e->batch);
    bool ok = ffts_fill_tables(e->ffts, err);
    batch_resume_watch(&e->batch);
    for (uint32_t id = 0; ok && e->order->folder != NULL && id < e->job->stage_count; id++) {
        const job_stage *stage = e->job->stages[id];
        if (stage->kind == STAGE_FFT) {
            ok =
                images_flatten_for_stage(e, stage, err) && ffts_try(e->ffts, stage, e->memory, err);
            ok = images_restore(e, ok, err);
        }
    }
    return ok;
}

bool engine_allocate(engine *e, error *err) {
    allocate_host_state(e);
    holdings_before_allocating(&e->holdings);
    bool ok = buffers_allocate(e, err) && windows_allocate(e, err)
              && arrays_allocate(e->arrays, err)
              && ring_open(&e->batch, e->job, e->layout, &e->arena, &e->ring, err)
              && stages_open(e, err) && prepare_ffts(e, err);
    const engine_observer *observer = e->order->observer;
    if (!ok || !batch_drain(&e->batch, err)) {
        return false;
    }
    holdings_after_allocating(&e->holdings, e->order->plan->device_bytes);
    return observer == NULL || observer->allocated(observer->context, e->device, e->memory, err);
}

/* The driver takes each queued command from the heap. Touching that much now, and never giving it
 * back, makes the memory of the first step the memory of the last. */
static void commit_heap(uint64_t bytes) {
#ifdef M_TRIM_THRESHOLD
    mallopt(M_TRIM_THRESHOLD, INT32_MAX);
#endif
    void *newest = NULL;
    for (uint64_t done = 0; done < bytes; done += HEAP_PIECE_BYTES) {
        void *piece = malloc(HEAP_PIECE_BYTES);
        if (piece == NULL) {
            break;
        }
        for (uint64_t at = SMALLEST_PAGE_BYTES; at <= HEAP_PIECE_BYTES; at += SMALLEST_PAGE_BYTES) {
            ((volatile char *)piece)[at - 1] = 0;
        }
        memcpy(piece, &newest, sizeof newest);
        newest = piece;
    }
    while (newest != NULL) {
        void *piece = newest;
        memcpy(&newest, piece, sizeof newest);
        free(piece);
    }
}

void engine_seal(engine *e) {
    commit_heap(e->layout->queue_bytes);
    arena_seal(&e->arena);
    /* What a library takes for the files of a `read` is in the plan, so it is no growth. */
    pace_begin(&e->pace, PACE_MOST_WORK,
               capped_add(e->layout->headroom_bytes, e->order->growth_bytes),
               holdings_bytes(&e->holdings) + e->what->library_bytes, clock_now_ns());
    e->first_gpu_bytes = e->link->gpu_bytes;
    e->is_settling = e->what->device->kind != DEVICE_KIND_CPU;
    e->paced_work = device_command_count(e->device);
}

void engine_close(engine *e, bool device_is_sound) {
    e->link->busy_since_ns = 0;
    results_close(e->store);
    /* After a failed command any call may hang, and the driver may still write to our memory.
     * The end of the process frees it all. */
    e->on->has_failed |= !device_is_sound;
    if (e->on->has_failed) {
        return;
    }
    e->link->busy_since_ns = clock_now_ns();
    ring_close(e->ring);
    stages_close(e);
    device_clear(e->device, &e->on->arena);
    arena_free(&e->arena);
    e->link->busy_since_ns = 0;
    e->on->jobs_run++;
    if (e->on == &e->own_device) {
        engine_device_close(e->on, e->link);
    }
}
