/* `{copy: a, to: b}` */
#include "load/stage_loader.h"

static bool load(stage_draft *d) {
    job_stage *stage = d->stage;
    if (!stage_read_buffer(d, d->key, BUFFER_READ, &stage->copy.from)
        || !stage_read_buffer(d, KEY_TO, BUFFER_WRITTEN, &stage->copy.to)) {
        return false;
    }
    const job_buffer *from = &d->r->buffers[stage->copy.from];
    const job_buffer *to = &d->r->buffers[stage->copy.to];
    if (from == to) {
        return stage_refuse_twice(d, stage_node(d, KEY_TO));
    }
    if ((from->type.fields != NULL || to->type.fields != NULL)
        && !buffers_have_one_type(from, to)) {
        return stage_refuse_pair(d, stage_node(d, KEY_TO), stage->copy.from, stage->copy.to,
                                 "a copy of structs needs the same fields");
    }
    return (from->type.scalar == to->type.scalar && from->bytes == to->bytes)
           || stage_refuse_pair(d, stage_node(d, KEY_TO), stage->copy.from, stage->copy.to,
                                "a copy needs one scalar type and one size");
}

const stage_loader stage_loader_copy = {.load = load, .names_subject = true};
