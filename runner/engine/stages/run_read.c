/* Copies the next piece of a file into a buffer. */
#include "engine/stage_runner.h"

#include "engine/staging/feed.h"

static bool open_feed(engine *e, const job_stage *stage, error *err) {
    feed *f = e->stage_states[stage->id] = ARENA_NEW(&e->arena, feed);
    return feed_open(&e->batch, e->what, stage, e->layout, &e->arena, f, err);
}

static bool run(engine *e, const job_stage *stage, error *err) {
    feed *f = e->stage_states[stage->id];
    uint64_t stored = 0;
    if (!feed_next(&e->batch, f, e->memory[stage->read.to], &stored, err)) {
        return false;
    }
    if (stage->read.has_count) {
        e->vars[stage->read.count].integer = (int64_t)(stored / buffer_row_elements(f->buffer));
    }
    e->ended |= stage == e->job->ends_with && feed_left(f) == 0;
    return true;
}

static void close_feed(engine *e, const job_stage *stage) {
    feed_close(&e->batch, e->stage_states[stage->id]);
}

static uint64_t *position(engine *e, const job_stage *stage) {
    feed *f = e->stage_states[stage->id];
    return &f->position;
}

const stage_runner stage_runner_read = {
    .run = run, .open = open_feed, .close = close_feed, .kept_word = position};
