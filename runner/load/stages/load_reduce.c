/* `{reduce: a, op: sum, to: b}` */
#include "load/stage_loader.h"

#include "job/view.h"
#include "job/words.h"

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
    return (buffers_have_one_type(a, b) && a->count == b->count)
           || stage_refuse_pair(d, written, first, last,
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

static bool load(stage_draft *d) {
    job_stage *stage = d->stage;
    reduce_op op = REDUCE_SUM + fields_choice(d->fields, KEY_OP);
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
    const char *problem = unfit_target(from, to, op);
    if (problem != NULL) {
        return stage_refuse_pair(d, stage_node(d, KEY_TO), stage->reduce.from, stage->reduce.to,
                                 problem);
    }
    view whole = view_of_buffer(from, false);
    uint32_t axes = to->type.lanes > 1 ? (1U << from->shape.rank) - 1 : UINT32_MAX;
    return extract_reduction(&whole, axes, op, from->type.scalar, to->type.scalar,
                             &stage->reduce.how, d->r->err)
           || fail_near(d->r->err, stage_node(d, d->key)->place);
}

const stage_loader stage_loader_reduce = {.load = load, .names_subject = true};
