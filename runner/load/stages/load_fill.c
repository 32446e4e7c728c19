/* `{fill: a, value: 1}` */
#include "load/stage_loader.h"

static bool load(stage_draft *d) {
    job_stage *stage = d->stage;
    if (!stage_read_buffer(d, d->key, BUFFER_WRITTEN, &stage->fill.buffer)) {
        return false;
    }
    const node zero = {.place = stage->place, .text = "0", .count = 1, .kind = NODE_TEXT};
    const node *value = stage_node(d, KEY_VALUE);
    element_type type = d->r->buffers[stage->fill.buffer].type;
    if (type.fields != NULL && value != NULL) {
        return fail_at(d->r->err, value->place,
                       "structs are filled only with zeros; drop \"value\", or copy from a buffer "
                       "that has the values");
    }
    type.fields = NULL;
    bool ok = read_lanes(d->r, value != NULL ? value : &zero, type, RUNNING, &stage->fill.values);
    stage_add_term(d, KEY_VALUE,
                   (stage_term){.kind = TERM_EXPRESSIONS,
                                .count = type.lanes,
                                .is_list = true,
                                .expressions = stage->fill.values});
    return ok;
}

const stage_loader stage_loader_fill = {.load = load, .names_subject = true};
