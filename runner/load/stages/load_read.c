/* `{read: file, to: a, wrap: true}` */
#include "load/stage_loader.h"

static bool load(stage_draft *d) {
    job_stage *stage = d->stage;
    const node *to = stage_node(d, KEY_TO);
    stage_add_term(d, d->key, (stage_term){.kind = TERM_INPUT, .input = &stage->read.input});
    return resolve_input(d->r, stage_node(d, d->key), &stage->read.input)
           && stage_read_buffer(d, KEY_TO, BUFFER_WRITTEN, &stage->read.to)
           && stage_read_flag(d, KEY_WRAP, &stage->read.wrap)
           && (d->r->buffers[stage->read.to].count > 0
               || fail_at(d->r->err, to->place, "\"%s\" has no elements to read into", to->text));
}

const stage_loader stage_loader_read = {.load = load};
