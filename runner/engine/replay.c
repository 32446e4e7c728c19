#include "engine/replay.h"

#include "base/checked.h"
#include "engine/outputs/windows.h"
#include "fusion/padding.h"

#include <string.h>

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

struct replay {
    engine *engine;
    /* Each output's bytes and its steps apart, so that where blocks end makes no difference. Then
     * the state. */
    XXH3_state_t *streams;
    uint32_t stream_count;
};

replay *replay_open(engine *e) {
    replay *r = ARENA_NEW(&e->arena, replay);
    r->engine = e;
    r->stream_count = 2 * e->job->output_count + 1;
    unsigned char *room = arena_alloc(&e->arena, r->stream_count + 1, sizeof *r->streams);
    r->streams = (void *)(room + (-(uintptr_t)room & (_Alignof(XXH3_state_t) - 1)));
    return r;
}

bool replay_first_contents(engine *e, error *err) {
    const job *j = e->job;
    for (uint32_t i = 0; i < j->var_count; i++) {
        e->vars[i] = j->vars[i].value;
    }
    for (uint32_t id = 0; id < j->stage_count; id++) {
        uint64_t *word = stage_kept_word(e, id);
        if (word != NULL) {
            *word = 0;
        }
    }
    memset(e->frames, 0, j->output_count * sizeof *e->frames);
    e->ended = e->breaking = false;
    steps_begin_at(e, 0);
    bool ok = true;
    for (uint32_t i = 0; ok && i < j->buffer_count; i++) {
        const job_buffer *buffer = &j->buffers[i];
        ok = (buffer->start != START_ZEROS && buffer->start != START_SCRATCH)
             || device_fill(e->device, e->memory[i], NULL, 0, buffer->bytes, err);
    }
    return ok && windows_empty(e, err) && buffers_load(e, err);
}

bool replay_newest_checkpoint(engine *e, error *err) {
    checkpoint_mark mark = {.step = e->checkpoint_step,
                            .state_bytes = checkpoint_state_bytes(e->job)};
    uint64_t first_step = e->link->first_step;
    e->breaking = false;
    batch_pause_watch(&e->batch);
    bool ok = results_restore_again(e->store, err) && checkpoint_restore(e, &mark, err);
    e->link->first_step = first_step;
    return ok;
}

static void digest_piece(void *context, const frame_piece *piece) {
    XXH3_state_t *streams = &((replay *)context)->streams[2 * (size_t)piece->output];
    XXH3_128bits_update(&streams[0], piece->bytes, piece->size_bytes);
    XXH3_128bits_update(&streams[1], piece->steps, piece->step_count * sizeof *piece->steps);
}

static bool digest_bytes(void *stream, uint64_t offset_bytes, void *bytes, uint64_t size_bytes,
                         error *err) {
    (void)offset_bytes;
    (void)err;
    XXH3_128bits_update(stream, bytes, size_bytes);
    return true;
}

typedef struct {
    XXH3_state_t *stream;
    uint64_t lane_bytes;
} three_vectors;

/* A piece is of whole elements. */
static bool digest_three_lanes(void *context, uint64_t offset_bytes, void *bytes,
                               uint64_t size_bytes, error *err) {
    const three_vectors *of = context;
    bool ok = true;
    for (uint64_t at = 0; ok && at < size_bytes; at += 4 * of->lane_bytes) {
        ok = digest_bytes(of->stream, offset_bytes, (char *)bytes + at, 3 * of->lane_bytes, err);
    }
    return ok;
}

static bool stream_without_padding(engine *e, uint32_t buffer, stream_end *end, void *stream,
                                   error *err) {
    element_type type = e->job->buffers[buffer].type;
    three_vectors of = {stream, scalar_bytes(type.scalar)};
    return type.lanes == 3 ? buffer_stream_out(e, buffer, digest_three_lanes, &of, err)
                           : buffer_stream_out(e, buffer, end, stream, err);
}

bool replay_digest_begin(replay *r, error *err) {
    bool ok = ring_flush(r->engine->ring, err);
    for (uint32_t i = 0; i < r->stream_count; i++) {
        XXH3_128bits_reset(&r->streams[i]);
    }
    ring_divert(r->engine->ring, digest_piece, r);
    return ok;
}

bool replay_digest_end(replay *r, digest *out, error *err) {
    engine *e = r->engine;
    buffer_stream *walk =
        padding_is_unseen(e->job, e->what->binding) ? stream_without_padding : buffer_stream_out;
    bool ok =
        batch_drain(&e->batch, err) && ring_flush(e->ring, err)
        && checkpoint_walk_state(e, walk, digest_bytes, &r->streams[r->stream_count - 1], err);
    ring_divert(e->ring, NULL, NULL);
    *out = digest_add_u64(digest_add_u64((digest){0}, e->step), e->ended);
    for (uint32_t i = 0; i < r->stream_count; i++) {
        XXH128_hash_t stream = XXH3_128bits_digest(&r->streams[i]);
        *out = digest_add(*out, &stream, sizeof stream);
    }
    return ok;
}
