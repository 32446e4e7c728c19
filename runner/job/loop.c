#include "job/loop.h"

#include "expr/expr_code.h"

/* Where the stage being described lists a buffer, if `stage` is its id plus one. */
typedef struct {
    uint32_t stage, position;
} listing;

typedef struct {
    arena *arena;
    listing *buffer_listings;
    loop_stage *out;
    buffer_access *buffers;
} describer;

static void note_buffer(describer *d, uint32_t buffer, uint32_t use) {
    listing *listed = &d->buffer_listings[buffer];
    if (d->buffers == NULL || listed->stage != d->out->stage->id + 1) {
        *listed = (listing){d->out->stage->id + 1, d->out->buffer_count};
        *ARENA_PUSH(d->arena, d->buffers, d->out->buffer_count) = (buffer_access){buffer, 0};
    }
    d->buffers[listed->position].use |= use;
}

static void note_expression(describer *d, const expr *e) {
    for (uint32_t i = 0; e != NULL && i < e->length; i++) {
        d->out->uses |= e->uses;
        if (e->code[i].opcode == READ_ELEMENT) {
            note_buffer(d, e->code[i].buffer->index, BUFFER_READ_BY_HOST);
        }
    }
}

static void note_kernel(describer *d, const job_kernel *kernel, const loop_launch *bound) {
    loop_launch launch = bound != NULL ? *bound
                                       : (loop_launch){kernel->arguments, kernel->argument_count,
                                                       .has_range = false};
    d->out->launches = true;
    d->out->has_range = launch.has_range;
    d->out->range = launch.range;
    for (uint32_t axis = 0; axis < kernel->rank; axis++) {
        note_expression(d, kernel->global[axis]);
        note_expression(d, kernel->local[axis]);
        note_expression(d, kernel->offset[axis]);
    }
    for (uint32_t i = 0; i < launch.argument_count; i++) {
        const job_argument *argument = &launch.arguments[i];
        if (argument->buffer != NO_INDEX) {
            note_buffer(d, argument->buffer,
                        argument->is_read_only ? BUFFER_READ : BUFFER_READ | BUFFER_WRITTEN);
        }
        for (uint32_t k = 0; k < argument->scalar_count; k++) {
            note_expression(d, argument->scalars[k].value);
        }
    }
}

static void note_term(describer *d, const stage_term *term, const loop_launch *bound) {
    if (term->kind == TERM_KERNEL) {
        note_kernel(d, term->kernel, bound);
    }
    for (uint32_t i = 0; i < term->count; i++) {
        if (term->kind == TERM_BUFFERS) {
            note_buffer(d, term->buffers[i], term->use);
        } else if (term->kind == TERM_EXPRESSIONS) {
            note_expression(d, term->expressions[i]);
        } else {
            note_expression(d, term->assignments[i].value);
        }
    }
}

static stage_span span_of(const job_stage *stage) {
    while (stage->parent != NULL) {
        stage = stage->parent;
    }
    const job_stage *last = stage;
    while (last->kind == STAGE_REPEAT && last->repeat.body.count > 0) {
        last = &last->repeat.body.stages[last->repeat.body.count - 1];
    }
    return (stage_span){stage->id, last->id + 1};
}

static void describe(describer d, const job_stage *stage, const loop_launch *bound,
                     loop_stage *out) {
    d.out = out;
    out->stage = stage;
    out->every_step = stage->section == SECTION_LOOP && stage->parent == NULL && stage->every == 1;
    out->span = span_of(stage);
    note_expression(&d, stage->when);
    for (uint32_t i = 0; i < stage->term_count; i++) {
        note_term(&d, &stage->terms[i], bound);
    }
    out->buffers = d.buffers;
}

const loop_stage *loop_describe(const job *j, const loop_launch *launches, arena *a) {
    describer d = {.arena = a, .buffer_listings = ARENA_ARRAY(a, listing, j->buffer_count)};
    buffer_access *all = ARENA_ARRAY(a, buffer_access, j->buffer_count);
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        all[i] = (buffer_access){i, BUFFER_READ | BUFFER_WRITTEN};
    }
    loop_stage *stages = ARENA_ARRAY(a, loop_stage, j->stage_count);
    for (uint32_t id = 0; id < j->stage_count; id++) {
        describe(d, j->stages[id], launches != NULL ? &launches[id] : NULL, &stages[id]);
        if (launches == NULL && stages[id].launches && !j->stages[id]->kernel.positional) {
            stages[id].buffers = all;
            stages[id].buffer_count = j->buffer_count;
        }
    }
    return stages;
}
