/* When a checkpoint is due, and the state that it holds. The stream is, in 64-bit little-endian
 * words: each var; each `read` stage's position, in written order; for each output, 1 + the step of
 * its newest frame, or 0. Then come the bytes of each buffer that is not scratch, and then the
 * windows of outputs with `over`. Vars, outputs and buffers are in the order of their names' bytes.
 * A buffer is stored under the name that holds it, so swaps leave no trace. */
#include "engine/stage_runner.h"

#include "base/checked.h"
#include "base/clock.h"
#include "engine/outputs/windows.h"
#include "job/window.h"

#include <stdlib.h>
#include <string.h>

/* `auto` loses under a minute, and waits this many times a checkpoint's cost: under 1% of the time.
 * Until one has been timed, the disk is taken to write a byte a nanosecond. */
#define AUTO_INTERVAL_NS (55 * SECOND_NS)
#define AUTO_COST_FACTOR 125

uint64_t checkpoint_state_bytes(const job *j) {
    uint64_t words = (uint64_t)j->var_count + j->output_count;
    for (uint32_t id = 0; id < j->stage_count; id++) {
        words += stage_runner_of(j->stages[id])->kept_word != NULL;
    }
    uint64_t bytes = words * sizeof(uint64_t);
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        bytes = capped_add(bytes, j->buffers[i].start != START_SCRATCH ? j->buffers[i].bytes : 0);
    }
    for (uint32_t i = 0; i < j->output_count; i++) {
        bytes = capped_add(bytes, j->outputs[i].spec.window_bytes);
    }
    return bytes;
}

/* The names of an array's items, each `stride` bytes after the last. */
typedef struct {
    const char *const *first;
    size_t stride;
} name_column;

static int by_name(const void *left, const void *right, void *context) {
    const name_column *names = context;
    const char *base = (const char *)names->first;
    return strcmp(*(const char *const *)(base + *(const uint32_t *)left * names->stride),
                  *(const char *const *)(base + *(const uint32_t *)right * names->stride));
}

static uint32_t *sorted(arena *a, uint32_t count, name_column names) {
    uint32_t *order = ARENA_ARRAY(a, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
    }
    qsort_r(order, count, sizeof *order, by_name, &names);
    return order;
}

#define SORTED_BY(a, items, count, field)                                                          \
    sorted((a), (count), (name_column){(count) > 0 ? &(items)->field : NULL, sizeof *(items)})

static void schedule(engine *e, uint64_t cost_ns) {
    uint64_t interval_ns = UINT64_MAX;
    if (e->job->checkpoint == CHECKPOINT_BY_TIME) {
        interval_ns = e->job->checkpoint_interval;
    } else if (e->job->checkpoint == CHECKPOINT_AUTO) {
        interval_ns = max_u64(AUTO_INTERVAL_NS, capped_mul(cost_ns, AUTO_COST_FACTOR));
    }
    e->checkpoint_due_ns = capped_add(clock_now_ns(), interval_ns);
    e->checkpoint_due = false;
}

void checkpoint_prepare(engine *e) {
    const job *j = e->job;
    e->stored = (stored_order){
        .buffers = SORTED_BY(&e->arena, j->buffers, j->buffer_count, name),
        .vars = SORTED_BY(&e->arena, j->vars, j->var_count, name),
        .outputs = SORTED_BY(&e->arena, j->outputs, j->output_count, spec.name),
    };
    e->checkpoint_step = UINT64_MAX;
    schedule(e, checkpoint_state_bytes(j));
}

checkpoint_keeping checkpoint_keeping_of(const job *j) {
    bool by_steps = j->checkpoint == CHECKPOINT_BY_STEPS;
    uint64_t every_ns =
        j->checkpoint == CHECKPOINT_BY_TIME ? j->checkpoint_interval : AUTO_INTERVAL_NS;
    return (checkpoint_keeping){j->checkpoints_kept, by_steps ? j->checkpoint_interval : 0,
                                every_ns};
}

checkpoint_mark checkpoint_mark_of(const engine *e) {
    return (checkpoint_mark){e->step, e->ended, checkpoint_state_bytes(e->job), false};
}

uint64_t checkpoint_next_step(const engine *e) {
    return e->job->checkpoint == CHECKPOINT_BY_STEPS
               ? round_up(e->step + 1, e->job->checkpoint_interval)
               : UINT64_MAX;
}

static bool to_store(void *store, uint64_t offset_bytes, void *bytes, uint64_t size_bytes,
                     error *err) {
    (void)offset_bytes;
    return results_checkpoint_write(store, bytes, size_bytes, err);
}

static bool from_store(void *store, uint64_t offset_bytes, void *bytes, uint64_t size_bytes,
                       error *err) {
    (void)offset_bytes;
    return results_restore(store, bytes, size_bytes, err);
}

static bool walk_values(engine *e, stream_end *end, void *context, error *err) {
    const job *j = e->job;
    bool ok = true;
    for (uint32_t i = 0; ok && i < j->var_count; i++) {
        ok = end(context, 0, &e->vars[e->stored.vars[i]].integer, sizeof(int64_t), err);
    }
    for (uint32_t id = 0; ok && id < j->stage_count; id++) {
        uint64_t *word = stage_kept_word(e, id);
        ok = word == NULL || end(context, 0, word, sizeof *word, err);
    }
    return ok;
}

static bool walk_buffers(engine *e, buffer_stream *stream, stream_end *end, void *context,
                         error *err) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < e->job->buffer_count; i++) {
        uint32_t buffer = e->stored.buffers[i];
        ok = e->job->buffers[buffer].start == START_SCRATCH || stream(e, buffer, end, context, err);
    }
    return ok;
}

bool checkpoint_walk_state(engine *e, buffer_stream *stream, stream_end *end, void *context,
                           error *err) {
    bool ok = walk_values(e, end, context, err);
    for (uint32_t i = 0; ok && i < e->job->output_count; i++) {
        ok = end(context, 0, &e->frames[e->stored.outputs[i]].after, sizeof(uint64_t), err);
    }
    return ok && walk_buffers(e, stream, end, context, err) && windows_walk(e, end, context, err);
}

static bool write_checkpoint(engine *e, checkpoint_mark mark, error *err) {
    batch_pause_watch(&e->batch);
    if (!results_checkpoint_begin(e->store, &mark, err)) {
        return false;
    }
    e->link->phase = PHASE_CHECKPOINT; /* no frame is queued any more, so a stop waits for this */
    if (!checkpoint_walk_state(e, buffer_stream_out, to_store, e->store, err)) {
        return false;
    }
    batch_pause_watch(&e->batch);
    return results_checkpoint_commit(e->store, err);
}

bool checkpoint_save(engine *e, error *err) {
    if (e->store == NULL || e->job->checkpoint == CHECKPOINT_OFF || e->checkpoint_step == e->step) {
        schedule(e, 0);
        return true;
    }
    /* Every marker is checked first: a context that has failed is never checkpointed. */
    if (!batch_drain(&e->batch, err)) {
        return false;
    }
    uint64_t start_ns = clock_now_ns();
    if (!ring_flush(e->ring, err) || !write_checkpoint(e, checkpoint_mark_of(e), err)) {
        return false;
    }
    uint64_t now_ns = clock_now_ns();
    e->checkpoint_ns += now_ns - start_ns;
    e->link->checkpoint_step = e->checkpoint_step = e->step;
    e->link->checkpoint_ns = now_ns;
    e->link->checkpoints++;
    schedule(e, now_ns - start_ns);
    pace_skip_time(&e->pace, now_ns);
    batch_resume_watch(&e->batch);
    return true;
}

bool checkpoint_save_failed(engine *e, error *err) {
    checkpoint_mark mark = checkpoint_mark_of(e);
    mark.failed = true;
    return write_checkpoint(e, mark, err) && batch_drain(&e->batch, err);
}

/* An output that the checkpoint lacks may still take a frame of its step. */
static bool restore_frames(engine *e, const restored_state *state, error *err) {
    const job *j = e->job;
    frames_schedule(e, e->step);
    for (uint32_t i = 0; i < j->output_count; i++) {
        e->frames[i].after = 0;
    }
    for (uint32_t k = 0; k < state->output_count; k++) {
        uint64_t after = 0;
        if (!results_restore(e->store, &after, sizeof after, err)) {
            return false;
        }
        for (uint32_t i = 0; i < j->output_count; i++) {
            if (strcmp(j->outputs[i].spec.name, state->outputs[k].name) == 0) {
                e->samples[i].next = window_next_sample(&j->outputs[i], e->step + 1);
                e->frames[i] = (frame_clock){output_next_frame(&j->outputs[i], e->step + 1), after};
            }
        }
    }
    return true;
}

bool checkpoint_restore(engine *e, const checkpoint_mark *mark, error *err) {
    const restored_state *state = results_restored_state(e->store);
    uint64_t stored_bytes = state->bytes, own_bytes = checkpoint_state_bytes(e->job);
    for (uint32_t i = 0; i < state->output_count; i++) {
        stored_bytes -= sizeof(uint64_t) + state->outputs[i].window_bytes;
    }
    for (uint32_t i = 0; i < e->job->output_count; i++) {
        own_bytes -= sizeof(uint64_t) + e->job->outputs[i].spec.window_bytes;
    }
    if (stored_bytes != own_bytes) {
        return fail(err, ERROR_INPUT,
                    "the checkpoint in %s holds another job's state; use --restart to discard it",
                    e->order->folder);
    }
    steps_begin_at(e, mark->step);
    e->ended = mark->ended;
    e->link->checkpoint_step = e->checkpoint_step = mark->step;
    return walk_values(e, from_store, e->store, err) && restore_frames(e, state, err)
           && walk_buffers(e, buffer_stream_in, from_store, e->store, err)
           && windows_restore(e, from_store, err) && batch_drain(&e->batch, err);
}
