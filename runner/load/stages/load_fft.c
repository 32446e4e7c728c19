/* `{fft: a, to: b, axis: [0, 1], inverse: true}` */
#include "load/stage_loader.h"

#include "base/checked.h"
#include "base/text.h"

static const job_buffer *buffer_at(const stage_draft *d, uint32_t index) {
    return &d->r->buffers[index];
}

static bool read_buffers(stage_draft *d, job_fft *fft) {
    bool has_target = stage_node(d, KEY_TO) != NULL;
    if (!stage_read_buffer(d, d->key, BUFFER_READ | (has_target ? 0 : BUFFER_WRITTEN),
                           &fft->from)) {
        return false;
    }
    fft->to = fft->from;
    return !has_target || stage_read_buffer(d, KEY_TO, BUFFER_WRITTEN, &fft->to);
}

static bool check_type(const stage_draft *d, key_id key, uint32_t index) {
    const job_buffer *b = buffer_at(d, index);
    return ((b->type.scalar == SCALAR_FLOAT || b->type.scalar == SCALAR_DOUBLE)
            && b->type.lanes <= 2)
           || fail_at(
               d->r->err, stage_node(d, key)->place,
               "\"%s\" is %s; an FFT takes float or double, or for complex numbers float2 or "
               "double2",
               b->name, array_name(b->type, &b->shape).text);
}

/* `last` gets the one that is named last, as NumPy halves that. */
static bool read_axes(stage_draft *d, job_fft *fft, uint32_t *last) {
    const job_buffer *from = buffer_at(d, fft->from);
    const node *list = stage_node(d, KEY_STAGE_AXIS);
    uint32_t rank = from->shape.rank, count = list != NULL ? node_item_count(list) : rank;
    for (uint32_t i = 0; i < count; i++) {
        const node *item = list != NULL ? node_item(list, i) : stage_node(d, d->key);
        int64_t axis = i;
        uint64_t position = 0;
        if (list != NULL && !read_integer(d->r, item, &axis)) {
            return false;
        }
        const char *problem = !checked_index(axis, rank, &position) ? "does not exist"
                              : fft->axes >> position & 1           ? "is named twice"
                              : from->shape.extent[position] == 0   ? "is empty"
                                                                    : NULL;
        if (problem != NULL) {
            return fail_at(d->r->err, item->place, "axis %" PRId64 " %s; \"%s\" is %s", axis,
                           problem, from->name, array_name(from->type, &from->shape).text);
        }
        fft->axes |= 1U << position;
        *last = (uint32_t)position;
    }
    return count > 0
           || fail_at(d->r->err, (list != NULL ? list : stage_node(d, d->key))->place,
                      "an FFT needs at least one axis");
}

static bool refuse_target(const stage_draft *d, const job_fft *fft, const char *rule) {
    const job_buffer *from = buffer_at(d, fft->from);
    const node *to = stage_node(d, KEY_TO);
    return to != NULL && fft->to != fft->from
               ? stage_refuse_pair(d, to, fft->from, fft->to, rule)
               : fail_at(d->r->err, stage_node(d, d->key)->place, "\"%s\" is %s; %s", from->name,
                         array_name(from->type, &from->shape).text, rule);
}

static bool check_pair(const stage_draft *d, const job_fft *fft) {
    const job_buffer *from = buffer_at(d, fft->from), *to = buffer_at(d, fft->to);
    const job_buffer *signal = fft->is_inverse ? to : from, *spectrum = fft->is_inverse ? from : to;
    if (fft->is_inverse && from->type.lanes == 1) {
        return refuse_target(d, fft, "an inverse FFT starts from complex numbers, in two lanes");
    }
    if (!fft->is_inverse && from->type.lanes == 2 && to->type.lanes == 1) {
        return refuse_target(d, fft, "only `inverse: true` goes from complex numbers to real ones");
    }
    element_type type = {.scalar = signal->type.scalar, .lanes = 2};
    shape wanted = signal->shape;
    if (signal->type.lanes == 1 && fft->halved_axis < wanted.rank) {
        if (wanted.extent[fft->halved_axis] == 0) {
            return refuse_target(d, fft, "an FFT cannot make an empty axis");
        }
        wanted.extent[fft->halved_axis] = wanted.extent[fft->halved_axis] / 2 + 1;
    }
    if (element_equal(spectrum->type, type) && shape_equal(&spectrum->shape, &wanted)) {
        return true;
    }
    return refuse_target(d, fft,
                         arena_printf(d->r->arena, "the spectrum of \"%s\" is %s%s", signal->name,
                                      array_name(type, &wanted).text,
                                      from == to ? ", so it needs `to`, with such a buffer" : ""));
}

/* Spellings that mean the same have one identity. */
static const char *axes_word(const job_fft *fft, arena *a) {
    text word = {.arena = a};
    for (uint32_t axis = 0; axis < LIMIT_AXES; axis++) {
        if (fft->axes >> axis & 1 && axis != fft->halved_axis) {
            text_printf(&word, "%s%" PRIu32, word.length > 0 ? ", " : "", axis);
        }
    }
    if (fft->halved_axis != NO_INDEX) {
        text_printf(&word, "%s%" PRIu32, word.length > 0 ? ", " : "", fft->halved_axis);
    }
    return text_string(&word);
}

static bool load(stage_draft *d) {
    job_fft *fft = &d->stage->fft;
    uint32_t last = 0;
    if (!read_buffers(d, fft) || !check_type(d, d->key, fft->from)
        || (fft->to != fft->from && !check_type(d, KEY_TO, fft->to)) || !read_axes(d, fft, &last)
        || !stage_read_flag(d, KEY_INVERSE, &fft->is_inverse)) {
        return false;
    }
    bool is_real = buffer_at(d, fft->is_inverse ? fft->to : fft->from)->type.lanes == 1;
    fft->halved_axis = is_real ? last : NO_INDEX;
    stage_add_term(d, KEY_STAGE_AXIS,
                   (stage_term){.kind = TERM_WORD, .word = axes_word(fft, d->r->arena)});
    return check_pair(d, fft);
}

const stage_loader stage_loader_fft = {.load = load, .names_subject = true};
