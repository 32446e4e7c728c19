#include "tuner/trial.h"

#include "base/checked.h"
#include "base/clock.h"
#include "engine/replay.h"

#define ROUND_NS (8 * MILLISECOND_NS)
/* A fused launch of one step gains nothing, so slow steps are timed in rounds as long as a batch.
 */
#define LEAST_FUSED_STEPS 16
#define LONGEST_ROUND_NS (100 * MILLISECOND_NS)
#define ROUNDS 3
#define LONG_TIMING_NS (200 * MILLISECOND_NS)
#define PIECE_BYTES (256 * KIB)
/* The most by which a real is disturbed, as a share of itself. */
#define DISTURBANCE (1.0 / 256)

struct trial {
    engine *engine;
    replay *replay;
    void *piece;
    bool single_steps;
};

bool trial_open(engine *e, trial **out, error *err) {
    trial *t = *out = ARENA_NEW(&e->arena, trial);
    t->engine = e;
    t->piece = arena_alloc(&e->arena, PIECE_BYTES, 1);
    t->replay = replay_open(e);
    return engine_allocate(e, err);
}

bool trial_rewind(trial *t, error *err) {
    engine *e = t->engine;
    bool ok = ring_flush(e->ring, err) && replay_first_contents(e, err);
    e->checkpoint_due = false;
    e->checkpoint_due_ns = UINT64_MAX;
    pace_begin(&e->pace, PACE_MOST_WORK, UINT64_MAX, 0, clock_now_ns());
    e->paced_work = device_command_count(e->device) + e->idle_work;
    return ok && steps_set_up(e, err) && ring_flush(e->ring, err) && batch_drain(&e->batch, err);
}

/* Towards zero, and zero to a small positive, so that a value stays in the range it had. */
static double disturbed(double value, uint64_t index) {
    uint64_t bits = (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    double share = (double)(int64_t)(bits >> 11) * 0x1p-53 * DISTURBANCE;
    share *= (double)(int)(bits >> 10 & 1);
    return value == 0 ? share : value * (1 - share);
}

static void disturb_piece(scalar_type type, void *bytes, uint64_t first, uint64_t count) {
    float *floats = bytes;
    double *doubles = bytes;
    for (uint64_t i = 0; i < count; i++) {
        if (type == SCALAR_FLOAT) {
            floats[i] = (float)disturbed(floats[i], first + i);
        } else {
            doubles[i] = disturbed(doubles[i], first + i);
        }
    }
}

static bool is_disturbed(scalar_type type) {
    return type == SCALAR_FLOAT || type == SCALAR_DOUBLE;
}

static void disturb_structs(const struct_type *type, char *bytes, uint64_t first, uint64_t count) {
    for (uint64_t i = 0; i < count * type->scalar_count; i++) {
        element_scalar own = type->scalars[i % type->scalar_count];
        if (is_disturbed(own.type)) {
            disturb_piece(own.type, bytes + i / type->scalar_count * type->bytes + own.offset_bytes,
                          first + i, 1);
        }
    }
}

static bool disturb_buffer(trial *t, uint32_t index, error *err) {
    engine *e = t->engine;
    const job_buffer *buffer = &e->job->buffers[index];
    device_memory *staging = ring_spare_block(e->ring, 0)->memory;
    const struct_type *fields = buffer->type.fields;
    uint64_t most =
        round_down(min_u64(PIECE_BYTES, e->layout->block_bytes), element_bytes(buffer->type));
    uint64_t each = scalar_bytes(buffer->type.scalar);
    for (uint64_t at = 0; at < buffer->bytes; at += most) {
        uint64_t size = min_u64(most, buffer->bytes - at);
        if (!device_read_later(e->device, e->memory[index], at, size, t->piece, err)
            || !batch_drain(&e->batch, err)) {
            return false;
        }
        uint64_t first = ((uint64_t)index << 40) + at / each;
        if (fields != NULL) {
            disturb_structs(fields, t->piece, first, size / fields->bytes);
        } else {
            disturb_piece(buffer->type.scalar, t->piece, first, size / each);
        }
        if (!device_upload(e->device, staging, size, t->piece, err)
            || !device_copy(e->device, staging, 0, e->memory[index], at, size, err)) {
            return false;
        }
    }
    return batch_drain(&e->batch, err);
}

bool trial_disturb(trial *t, uint64_t steps, error *err) {
    engine *e = t->engine;
    for (uint32_t i = 0; i < e->job->buffer_count; i++) {
        element_type type = e->job->buffers[i].type;
        if ((type.fields != NULL || is_disturbed(type.scalar)) && !disturb_buffer(t, i, err)) {
            return false;
        }
    }
    steps_stand_at(e, capped_sub(e->job->steps, steps));
    frames_schedule(e, e->step + 1);
    return true;
}

/* A failure that is the job's own ends it, as a `stop` does. */
static bool run(trial *t, uint64_t steps, error *err) {
    engine *e = t->engine;
    uint64_t until = min_u64(e->job->steps, capped_add(e->step, steps));
    while (e->step < until && !e->ended) {
        if (!steps_advance(e, t->single_steps ? e->step + 1 : until, err)) {
            if (err->kind == ERROR_DEVICE) {
                return false;
            }
            e->ended = true;
        }
    }
    return batch_drain(&e->batch, err);
}

bool trial_digest(trial *t, uint64_t steps, digest *out, error *err) {
    return replay_digest_begin(t->replay, err) && run(t, steps, err)
           && replay_digest_end(t->replay, out, err);
}

static uint64_t processor_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * SECOND_NS + (uint64_t)used.tv_nsec;
}

/* On a CPU device, time beyond what all our threads used went to other programs. */
static bool run_timed(trial *t, uint64_t steps, uint64_t *took_ns, error *err) {
    uint64_t start_ns = clock_now_ns(), used_ns = processor_ns();
    bool ok = run(t, steps, err);
    bool is_cpu = t->engine->what->device->kind == DEVICE_KIND_CPU;
    *took_ns =
        clamp_u64(clock_now_ns() - start_ns, 1, is_cpu ? processor_ns() - used_ns : UINT64_MAX);
    return ok;
}

bool trial_time(trial *t, uint64_t *step_ps, error *err) {
    engine *e = t->engine;
    uint64_t all_ns = 0, steps = 1;
    *step_ps = UINT64_MAX;
    for (uint32_t round = 0; round < ROUNDS;) {
        uint64_t from = e->step, took_ns = 0;
        if (!run_timed(t, steps, &took_ns, err)) {
            return false;
        }
        if (e->step == from) {
            break;
        }
        *step_ps = clamp_u64(took_ns * 1000 / (e->step - from), 1, *step_ps);
        bool is_shallow = e->fusion != NULL && steps < LEAST_FUSED_STEPS;
        uint64_t wanted_ns = !is_shallow                  ? ROUND_NS
                             : e->wrapped->form.depth > 0 ? LONGEST_DEEP_LAUNCH_NS
                                                          : LONGEST_ROUND_NS;
        round += took_ns >= wanted_ns / 2;
        all_ns += took_ns;
        round += all_ns > LONG_TIMING_NS;
        steps = clamp_u64(steps * wanted_ns / took_ns, steps,
                          is_shallow ? min_u64(8 * steps, LEAST_FUSED_STEPS) : 8 * steps);
    }
    return true;
}

bool trial_has_ended(const trial *t) {
    return t->engine->ended;
}

void trial_single_steps(trial *t, bool single) {
    t->single_steps = single;
}
