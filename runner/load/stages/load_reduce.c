/* `{reduce: a, op: sum, to: b}`, perhaps with `axis` */
#include "load/stage_loader.h"

#include "base/checked.h"
#include "job/view.h"
#include "job/words.h"
#include "load/reduction.h"

static bool read_sources(stage_draft *d, reduce_op op) {
    const node *written = stage_node(d, d->key);
    if (node_item_count(written) != (op == REDUCE_DOT ? 2 : 1)) {
        return fail_at(d->r->err, written->place, "%s takes %s", reduce_op_word(op),
                       op == REDUCE_DOT ? "two buffers, as in reduce: [a, b]" : "one buffer");
    }
    index_list sources;
    if (!stage_read_buffers(d, d->key, BUFFER_READ, &sources)) {
        return false;
    }
    uint32_t first = sources.items[0], last = sources.items[sources.count - 1];
    d->stage->reduce.from = first;
    d->stage->reduce.other = op == REDUCE_DOT ? last : NO_INDEX;
    const job_buffer *a = &d->r->buffers[first];
    const job_buffer *b = &d->r->buffers[last];
    if (stage_node(d, KEY_STAGE_AXIS) != NULL && !shape_equal(&a->shape, &b->shape)) {
        return stage_refuse_pair(d, written, first, last,
                                 "a dot product along an axis needs one shape");
    }
    return (buffers_have_one_type(a, b) && a->count == b->count)
           || stage_refuse_pair(d, written, first, last,
                                "a dot product needs one type and one size");
}

/* Whether the type tells all positions among so many terms apart. */
static bool holds_positions(scalar_type type, uint64_t terms) {
    for (uint64_t position = capped_sub(terms, 2); position < terms; position++) {
        uint64_t stored = 0;
        wide_integer held = 0;
        if (!scalar_store(type, unsigned_number(position), &stored)
            || !number_as_wide(scalar_load(type, &stored), &held) || held != position) {
            return false;
        }
    }
    return true;
}

/* What is wrong with reducing into this buffer, or NULL. */
static const char *unfit_target(const stage_draft *d, const job_buffer *from, const job_buffer *to,
                                uint32_t axes) {
    const extract *how = &d->stage->reduce.how;
    bool has_axis = stage_node(d, KEY_STAGE_AXIS) != NULL;
    if (!has_axis && to->count != 1) {
        return "a reduction goes to a buffer of one element, unless it has an `axis`";
    }
    if (to->type.lanes > 1
        && (to->type.lanes != from->type.lanes || axes >> from->shape.rank & 1)) {
        return "a reduction goes to a scalar, or lane by lane to a vector of as many lanes";
    }
    if (shape_count(&how->kept.shape) != to->count * to->type.lanes) {
        return arena_printf(
            d->r->arena, "this reduction leaves %s",
            array_name((element_type){to->type.scalar, .lanes = 1}, &how->kept.shape).text);
    }
    if (reduce_op_finds(how->op)) {
        return holds_positions(to->type.scalar, shape_count(&how->along.shape))
                   ? NULL
                   : "not every index would fit; make it a long";
    }
    return scalar_is_real(
               reduction_result_type(how->op == REDUCE_DOT ? REDUCE_SUM : how->op, how->source))
                   && !scalar_is_real(to->type.scalar)
               ? "this reduction is not whole, so it needs a floating-point buffer"
               : NULL;
}

static bool read_axes(stage_draft *d, const job_buffer *from, const job_buffer *to,
                      uint32_t *axes) {
    const node *list = stage_node(d, KEY_STAGE_AXIS);
    if (list == NULL) {
        *axes = to->type.lanes > 1 ? (1U << from->shape.rank) - 1 : UINT32_MAX;
        return true;
    }
    uint32_t count = node_item_count(list);
    const expr **written = ARENA_ARRAY(d->r->arena, const expr *, count);
    for (uint32_t i = 0; i < count; i++) {
        if (!read_expression(d->r, node_item(list, i), 0, &written[i])) {
            return false;
        }
    }
    stage_add_term(
        d, KEY_STAGE_AXIS,
        (stage_term){
            .kind = TERM_EXPRESSIONS, .count = count, .is_list = true, .expressions = written});
    return read_reduced_axes(d->r, list, view_of_buffer(from, false).shape.rank,
                             arena_printf(d->r->arena, "in \"%s\"", from->name), axes);
}

static bool lay_out(stage_draft *d, reduce_op op, const job_buffer *from, bool with_padding,
                    uint32_t axes) {
    view whole = view_of_buffer(from, with_padding);
    return extract_reduction(&whole, axes, op, from->type.scalar,
                             d->r->buffers[d->stage->reduce.to].type.scalar, &d->stage->reduce.how,
                             d->r->err)
           || fail_near(d->r->err, stage_node(d, d->key)->place);
}

static bool load(stage_draft *d) {
    job_stage *stage = d->stage;
    reduce_op op = reduce_op_at(d->fields, KEY_OP);
    if (!read_sources(d, op)) {
        return false;
    }
    stage_add_term(d, KEY_OP, (stage_term){.kind = TERM_WORD, .word = reduce_op_word(op)});
    if (!stage_read_buffer(d, KEY_TO, BUFFER_WRITTEN, &stage->reduce.to)) {
        return false;
    }
    if (stage->reduce.to == stage->reduce.from || stage->reduce.to == stage->reduce.other) {
        return stage_refuse_twice(d, stage_node(d, KEY_TO));
    }
    const job_buffer *from = &d->r->buffers[stage->reduce.from];
    const job_buffer *to = &d->r->buffers[stage->reduce.to];
    uint32_t axes = 0;
    if (!read_axes(d, from, to, &axes) || !lay_out(d, op, from, false, axes)) {
        return false;
    }
    const char *problem = unfit_target(d, from, to, axes);
    if (problem != NULL) {
        return stage_refuse_pair(d, stage_node(d, KEY_TO), stage->reduce.from, stage->reduce.to,
                                 problem);
    }
    /* Results are packed, so between three-vectors the fourth lane is reduced too. */
    return to->type.lanes != 3 || to->count <= 1 || lay_out(d, op, from, true, axes);
}

const stage_loader stage_loader_reduce = {.load = load, .names_subject = true};
