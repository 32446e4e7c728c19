/* `{scan: a, to: b, exclusive: true}` */
#include "load/stage_loader.h"

/* What is wrong with scanning into this buffer, or NULL. */
static const char *unfit_target(const job_buffer *from, const job_buffer *to) {
    if (from->count != to->count || from->type.lanes != to->type.lanes) {
        return "a scan goes to a buffer of as many elements and lanes";
    }
    return scalar_is_real(from->type.scalar) && !scalar_is_real(to->type.scalar)
               ? "these sums are not whole, so they need a floating-point buffer"
               : NULL;
}

static bool load(stage_draft *d) {
    job_stage *stage = d->stage;
    if (!stage_read_buffer(d, d->key, BUFFER_READ, &stage->scan.from)
        || !stage_read_buffer(d, KEY_TO, BUFFER_WRITTEN, &stage->scan.to)
        || !stage_read_flag(d, KEY_EXCLUSIVE, &stage->scan.is_exclusive)) {
        return false;
    }
    const char *problem =
        unfit_target(&d->r->buffers[stage->scan.from], &d->r->buffers[stage->scan.to]);
    return problem == NULL
           || stage_refuse_pair(d, stage_node(d, KEY_TO), stage->scan.from, stage->scan.to,
                                problem);
}

const stage_loader stage_loader_scan = {.load = load, .names_subject = true};
