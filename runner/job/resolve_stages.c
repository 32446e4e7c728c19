/* The stages of `setup`, `loop` and `finish`. */
#include "job/resolver.h"

#include "base/units.h"
#include "job/settings.h"
#include "job/stage_parts.h"
#include "job/view.h"
#include "job/words.h"

/* A list of stages, while it is being filled. */
typedef struct {
    job_section section;
    const char *prefix; /* of each label: "loop stage " or "loop stage 3." */
    job_stage *stages;
    uint32_t count;
} stage_writer;

static bool read_list(resolver *r, const node *list, job_section section, const char *prefix,
                      stage_list *out);

/* Stages on buffers -------------------------------------------------------------------------- */

static bool read_buffer(resolver *r, const node *n, uint32_t *out) {
    return read_name(r, n, NAME_BUFFER, out);
}

static bool refuse_pair(resolver *r, source_place place, uint32_t first, uint32_t second,
                        const char *rule) {
    const job_buffer *a = &r->buffers[first];
    const job_buffer *b = &r->buffers[second];
    return fail_at(r->err, place, "\"%s\" is %s%s and \"%s\" is %s%s; %s", a->name,
                   a->start == START_SCRATCH ? "scratch " : "", array_name(a->type, &a->shape).text,
                   b->name, b->start == START_SCRATCH ? "scratch " : "",
                   array_name(b->type, &b->shape).text, rule);
}

static bool have_one_type(const job_buffer *a, const job_buffer *b) {
    return a->type.scalar == b->type.scalar && a->type.lanes == b->type.lanes;
}

static bool refuse_twice(resolver *r, const node *name) {
    return fail_at(r->err, name->place, "the stage names \"%s\" twice; it needs distinct buffers",
                   name->text);
}

static bool read_swap(resolver *r, const node *list, job_stage *stage) {
    uint32_t *items = ARENA_ARRAY(r->arena, uint32_t, list->count);
    stage->swap = (index_list){items, list->count};
    for (uint32_t i = 0; i < list->count; i++) {
        if (!read_buffer(r, list->items[i], &items[i])) {
            return false;
        }
        const job_buffer *first = &r->buffers[items[0]];
        const job_buffer *b = &r->buffers[items[i]];
        if (!have_one_type(first, b) || !shape_equal(&first->shape, &b->shape)
            || (first->start == START_SCRATCH) != (b->start == START_SCRATCH)) {
            return refuse_pair(r, list->items[i]->place, items[0], items[i],
                               "swapped buffers must agree in type, shape and scratch");
        }
        if (r->buffer_states[items[i]].swapped_in == stage->id + 1) {
            return refuse_twice(r, list->items[i]);
        }
        r->buffer_states[items[i]].swapped_in = stage->id + 1;
    }
    return list->count >= 2 || fail_at(r->err, list->place, "a swap needs two buffers or more");
}

static bool read_copy(resolver *r, const fields *f, job_stage *stage) {
    if (!read_buffer(r, f->at[KEY_COPY], &stage->copy.from)
        || !read_buffer(r, f->at[KEY_TO], &stage->copy.to)) {
        return false;
    }
    const job_buffer *from = &r->buffers[stage->copy.from];
    const job_buffer *to = &r->buffers[stage->copy.to];
    if (from == to) {
        return refuse_twice(r, f->at[KEY_TO]);
    }
    return (from->type.scalar == to->type.scalar && from->bytes == to->bytes)
           || refuse_pair(r, f->at[KEY_TO]->place, stage->copy.from, stage->copy.to,
                          "a copy needs one scalar type and one size");
}

static bool read_fill(resolver *r, const fields *f, job_stage *stage) {
    const node zero = {.place = stage->place, .text = "0", .count = 1, .kind = NODE_TEXT};
    return read_buffer(r, f->at[KEY_STAGE_FILL], &stage->fill.buffer)
           && read_lanes(r, f->at[KEY_VALUE] != NULL ? f->at[KEY_VALUE] : &zero,
                         r->buffers[stage->fill.buffer].type, RUNNING, &stage->fill.values);
}

static bool read_reduced(resolver *r, const node *sources, reduce_op op, job_stage *stage) {
    stage->reduce.other = NO_INDEX;
    if (node_item_count(sources) != (op == REDUCE_DOT ? 2 : 1)) {
        return fail_at(r->err, sources->place, "%s takes %s", reduce_op_word(op),
                       op == REDUCE_DOT ? "two buffers, as in reduce: [a, b]" : "one buffer");
    }
    if (!read_buffer(r, node_item(sources, 0), &stage->reduce.from)) {
        return false;
    }
    if (op != REDUCE_DOT) {
        return true;
    }
    if (!read_buffer(r, node_item(sources, 1), &stage->reduce.other)) {
        return false;
    }
    const job_buffer *a = &r->buffers[stage->reduce.from];
    const job_buffer *b = &r->buffers[stage->reduce.other];
    return (have_one_type(a, b) && a->count == b->count)
           || refuse_pair(r, sources->place, stage->reduce.from, stage->reduce.other,
                          "a dot product needs one type and one size");
}

/* What is wrong with reducing into this buffer, or NULL. */
static const char *unfit_target(const job_buffer *from, const job_buffer *to, reduce_op op) {
    if (to->count != 1) {
        return "a reduction goes to a buffer of one element";
    }
    if (to->type.lanes > 1 && to->type.lanes != from->type.lanes) {
        return "a reduction goes to a scalar, or lane by lane to a vector of as many lanes";
    }
    bool is_real = scalar_is_real(from->type.scalar) || op == REDUCE_MEAN || op == REDUCE_NORM2;
    return is_real && !scalar_is_real(to->type.scalar)
               ? "this reduction is not whole, so it needs a floating-point buffer"
               : NULL;
}

static bool read_reduce(resolver *r, const fields *f, job_stage *stage) {
    reduce_op op = REDUCE_SUM + fields_choice(f, KEY_OP);
    if (!read_reduced(r, f->at[KEY_STAGE_REDUCE], op, stage)
        || !read_buffer(r, f->at[KEY_TO], &stage->reduce.to)) {
        return false;
    }
    if (stage->reduce.to == stage->reduce.from || stage->reduce.to == stage->reduce.other) {
        return refuse_twice(r, f->at[KEY_TO]);
    }
    const job_buffer *from = &r->buffers[stage->reduce.from];
    const job_buffer *to = &r->buffers[stage->reduce.to];
    const char *problem = unfit_target(from, to, op);
    if (problem != NULL) {
        return refuse_pair(r, f->at[KEY_TO]->place, stage->reduce.from, stage->reduce.to, problem);
    }
    view whole = view_of_buffer(from, false);
    uint32_t axes = to->type.lanes > 1 ? (1U << from->shape.rank) - 1 : UINT32_MAX;
    return extract_reduction(&whole, axes, op, from->type.scalar, to->type.scalar,
                             &stage->reduce.how, r->err)
           || fail_near(r->err, f->at[KEY_STAGE_REDUCE]->place);
}

static bool read_read(resolver *r, const fields *f, job_stage *stage) {
    return resolve_input(r, f->at[KEY_READ], &stage->read.input)
           && read_buffer(r, f->at[KEY_TO], &stage->read.to)
           && read_flag(f->at[KEY_WRAP], &stage->read.wrap, r->err)
           && (r->buffers[stage->read.to].count > 0
               || fail_at(r->err, f->at[KEY_TO]->place, "\"%s\" has no elements to read into",
                          f->at[KEY_TO]->text));
}

/* Stages on the host ------------------------------------------------------------------------- */

static bool read_assignment(resolver *r, const node *key, const node *value, job_assignment *out) {
    if (!read_name(r, key, NAME_VAR, &out->var)
        || !read_expression(r, value, RUNNING, &out->value)) {
        return false;
    }
    int64_t whole = 0;
    if (r->job->vars[out->var].value.is_real || expr_uses(out->value) != 0
        || expr_eval_scalar(out->value, NULL, SCALAR_LONG, &whole, r->err)) {
        return true;
    }
    error_append(r->err, "; \"%s\" is an integer, since its first value has no decimal point",
                 key->text);
    return false;
}

static bool read_set(resolver *r, const node *map, job_stage *stage) {
    job_assignment *items = ARENA_ARRAY(r->arena, job_assignment, map->count);
    stage->set.items = items;
    stage->set.count = map->count;
    for (uint32_t i = 0; i < map->count; i++) {
        if (!read_assignment(r, node_key(map, i), node_value(map, i), &items[i])) {
            return false;
        }
    }
    return true;
}

static bool read_repeat(resolver *r, const fields *f, job_stage *stage) {
    stage->repeat.depth = stage->parent != NULL ? stage->parent->repeat.depth + 1 : 0;
    if (stage->repeat.depth == LIMIT_REPEAT_DEPTH) {
        return fail_at(r->err, stage->place, "repeats are nested deeper than the limit of %d",
                       LIMIT_REPEAT_DEPTH);
    }
    const node *counter = f->at[KEY_AS];
    stage->repeat.counter = counter != NULL ? counter->text : NULL;
    return read_counting(r, f->at[KEY_REPEAT], &stage->repeat.times)
           && (counter == NULL || declare_name(r, counter, NAME_COUNTER, stage->repeat.depth));
}

static bool read_condition(resolver *r, const node *n, job_stage *stage) {
    if (stage->kind == STAGE_BREAK && stage->parent == NULL) {
        return fail_at(r->err, stage->place,
                       "\"break\" leaves a \"repeat\", and there is none; \"stop\" ends the loop");
    }
    if (stage->kind == STAGE_STOP && stage->section != SECTION_LOOP) {
        return fail_at(r->err, stage->place,
                       "\"stop\" ends the loop, so it belongs under \"loop\"");
    }
    return read_expression(r, n, RUNNING, &stage->condition);
}

/* Any stage ---------------------------------------------------------------------------------- */

static bool read_own_keys(resolver *r, const fields *f, job_stage *stage) {
    const node *given = f->at[f->alternative];
    switch (stage->kind) {
    case STAGE_KERNEL: return resolve_kernel(r, f, &stage->kernel);
    case STAGE_SWAP: return read_swap(r, given, stage);
    case STAGE_COPY: return read_copy(r, f, stage);
    case STAGE_FILL: return read_fill(r, f, stage);
    case STAGE_REDUCE: return read_reduce(r, f, stage);
    case STAGE_SET: return read_set(r, given, stage);
    case STAGE_READ: return read_read(r, f, stage);
    case STAGE_REPEAT: return read_repeat(r, f, stage);
    default: return read_condition(r, given, stage);
    }
}

typedef struct {
    resolver *r;
    job_stage *stage;
    uint32_t *buffers;
    uint32_t count;
} mention_list;

static void note_buffer(void *context, uint32_t buffer) {
    mention_list *list = context;
    buffer_state *state = &list->r->buffer_states[buffer];
    if (state->mentioned_in != list->stage->id + 1) {
        state->mentioned_in = list->stage->id + 1;
        *ARENA_PUSH(list->r->arena, list->buffers, list->count) = buffer;
    }
}

static void note_expression(void *context, const expr *e) {
    mention_list *list = context;
    list->stage->uses |= e->uses;
    for (uint32_t i = 0; i < e->length; i++) {
        if (e->code[i].opcode == READ_ELEMENT) {
            note_buffer(list, e->code[i].buffer->index);
        }
    }
}

/* Up to its parenthesis, a label also names the stage in a stored identity. */
static const char *label_of(resolver *r, const char *position, const fields *f) {
    const char *kind = key_spec_of(f->alternative)->name;
    const node *given = f->at[f->alternative];
    bool names_one = f->alternative <= KEY_STAGE_REDUCE && given->kind == NODE_TEXT;
    return arena_printf(r->arena, "%s (%s%s%.200s)", position, kind, names_one ? " " : "",
                        names_one ? given->text : "");
}

static bool read_body(resolver *r, const node *list, const char *position, job_stage *repeat) {
    r->enclosing = repeat;
    bool ok = read_list(r, list, repeat->section, arena_printf(r->arena, "%s.", position),
                        &repeat->repeat.body);
    r->enclosing = repeat->parent;
    return ok;
}

static bool read_stage(resolver *r, const node *map, stage_writer *list) {
    fields f;
    if (!fields_read(map, GROUP_STAGE, &f, r->err)) {
        return false;
    }
    job_stage *stage = &list->stages[list->count++];
    const char *position = arena_printf(r->arena, "%s%" PRIu32, list->prefix, list->count);
    stage->kind = (stage_kind)(f.alternative - KEY_KERNEL);
    stage->id = r->job->stage_count;
    stage->section = list->section;
    stage->parent = r->enclosing;
    stage->label = label_of(r, position, &f);
    stage->place = map->place;
    stage->every = 1;
    *ARENA_PUSH(r->arena, r->stages, r->job->stage_count) = stage;
    if (!read_own_keys(r, &f, stage) || !read_count(r, f.at[KEY_STAGE_EVERY], 1, &stage->every)
        || !read_expression(r, f.at[KEY_STAGE_WHEN], RUNNING, &stage->when)) {
        return fail_within(r->err, "%s", position);
    }
    mention_list mentions = {.r = r, .stage = stage};
    stage_visit_parts(r->job, stage, &(part_visitor){note_expression, note_buffer, &mentions});
    stage->mentions = (index_list){mentions.buffers, mentions.count};
    return stage->kind != STAGE_REPEAT || read_body(r, f.at[KEY_DO], position, stage);
}

/* Lists -------------------------------------------------------------------------------------- */

static uint64_t count_flattened(const node *list) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < node_count(list); i++) {
        count += list->items[i]->kind == NODE_LIST ? count_flattened(list->items[i]) : 1;
    }
    return count;
}

static bool read_flattened(resolver *r, const node *list, stage_writer *writer) {
    for (uint32_t i = 0; i < node_count(list); i++) {
        const node *item = list->items[i];
        if (!(item->kind == NODE_LIST ? read_flattened : read_stage)(r, item, writer)) {
            return false;
        }
    }
    return true;
}

static bool read_list(resolver *r, const node *list, job_section section, const char *prefix,
                      stage_list *out) {
    uint64_t count = count_flattened(list);
    r->promised_stages += count;
    if (count > 0 && r->promised_stages > LIMIT_STAGES) {
        return fail_at(r->err, list->place,
                       "the job has more stages than the limit of %s; \"repeat\" runs stages "
                       "again without writing them out",
                       format_count(LIMIT_STAGES).text);
    }
    stage_writer writer = {section, prefix, ARENA_ARRAY(r->arena, job_stage, count), 0};
    *out = (stage_list){writer.stages, (uint32_t)count};
    return read_flattened(r, list, &writer);
}

bool resolve_stages(resolver *r) {
    for (job_section section = 0; section < SECTION_COUNT; section++) {
        if (!read_list(r, r->written.at[KEY_SETUP + section], section,
                       arena_printf(r->arena, "%s stage ", section_word(section)),
                       &r->job->sections[section])) {
            return false;
        }
    }
    r->job->stages = r->stages;
    return true;
}
