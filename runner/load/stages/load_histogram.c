/* `{histogram: a, to: counts, range: [low, high]}` */
#include "load/stage_loader.h"

#include <math.h>

#define MOST_BINS (UINT64_C(1) << 30)

static bool read_range(stage_draft *d) {
    const node *list = stage_node(d, KEY_STAGE_RANGE);
    number *range = d->stage->histogram.range;
    const expr **written = ARENA_ARRAY(d->r->arena, const expr *, 2);
    if (!read_two_numbers(d->r, list, "[low, high]", range)
        || !read_expression(d->r, list->items[0], 0, &written[0])
        || !read_expression(d->r, list->items[1], 0, &written[1])) {
        return false;
    }
    stage_add_term(
        d, KEY_STAGE_RANGE,
        (stage_term){
            .kind = TERM_EXPRESSIONS, .count = 2, .is_list = true, .expressions = written});
    double low = number_as_real(range[0]), high = number_as_real(range[1]);
    if (low > high || !isfinite(high - low)) {
        return fail_at(d->r->err, list->place, "the range is from %s to %s; %s",
                       number_format(range[0]).text, number_format(range[1]).text,
                       low > high ? "write the lower end first" : "a double must hold its width");
    }
    if (low == high) { /* as in NumPy */
        range[0] = real_number(low - 0.5);
        range[1] = real_number(high + 0.5);
    }
    return true;
}

static bool load(stage_draft *d) {
    job_stage *stage = d->stage;
    const node *to = stage_node(d, KEY_TO);
    if (!stage_read_buffer(d, d->key, BUFFER_READ, &stage->histogram.from)
        || !stage_read_buffer(d, KEY_TO, BUFFER_WRITTEN, &stage->histogram.to)) {
        return false;
    }
    if (stage->histogram.from == stage->histogram.to) {
        return stage_refuse_twice(d, to);
    }
    const job_buffer *counts = &d->r->buffers[stage->histogram.to];
    if (counts->type.lanes > 1 || counts->count == 0 || counts->count > MOST_BINS) {
        return fail_at(d->r->err, to->place,
                       "\"%s\" is %s; a histogram goes to a buffer with a scalar for each bin, "
                       "from 1 to 2**30 of them",
                       counts->name, array_name(counts->type, &counts->shape).text);
    }
    return read_range(d);
}

const stage_loader stage_loader_histogram = {.load = load, .names_subject = true};
