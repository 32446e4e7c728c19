/* An output's `over`: a statistic of the samples since the last frame. */
#include "load/output_parts.h"

#include "base/checked.h"
#include "job/window.h"
#include "load/reduction.h"

/* A frame with no sample takes its own step's, which would pass for an average. */
static bool check_schedule(resolver *r, const fields *over, const job_output *out) {
    const job_start *start = &r->job->start;
    if (out->when != NULL) {
        return true;
    }
    if (out->spec.every > 0 && out->spec.every < out->over.every) {
        return fail_at(r->err, over->at[KEY_OVER_EVERY]->place,
                       "with a frame every %" PRIu64 " steps and a sample every %" PRIu64
                       ", some frames would have no sample; this `every` is that of the samples",
                       out->spec.every, out->over.every);
    }
    uint64_t first =
        output_next_frame(out, start->is_given ? output_first_step(out, start->step) : 0);
    return over->at[KEY_OVER_FROM] == NULL || first >= out->over.from
           || (start->is_given && !start->is_known)
           || fail_at(r->err, over->at[KEY_OVER_FROM]->place,
                      "the first frame, at step %" PRIu64
                      ", would have no sample; let it come later, with the output's own `from`",
                      first);
}

bool resolve_window(resolver *r, const fields *f, job_output *out) {
    const node *map = f->at[KEY_OVER];
    if (map == NULL) {
        return true;
    }
    if (out->buffer == NO_INDEX) {
        return fail_at(r->err, map->place,
                       "\"over\" gathers a buffer's samples on the device; for a var, add them up "
                       "in another with `set`");
    }
    if (out->spec.fields != NULL) {
        return fail_at(
            r->err, map->place,
            "\"over\" needs numbers, and \"%s\" holds structs; choose one with \"field\"",
            r->buffers[out->buffer].name);
    }
    fields over;
    out->over.every = 1;
    if (!fields_read(map, GROUP_OVER, &over, r->err)
        || !read_count(r, over.at[KEY_OVER_EVERY], 1, &out->over.every)) {
        return false;
    }
    out->over.op = reduce_op_at(&over, KEY_OVER_OP);
    out->over.from = out->over.every;
    output_spec *spec = &out->spec;
    spec->scalar = reduction_result_type(out->over.op, out->how.result);
    spec->frame_bytes = capped_mul(shape_count(&spec->shape), scalar_bytes(spec->scalar));
    spec->is_complex &= out->over.op == REDUCE_MEAN;
    spec->window_bytes = capped_add(sizeof(uint64_t), window_kept_bytes(out));
    return read_count(r, over.at[KEY_OVER_FROM], 0, &out->over.from)
           && check_schedule(r, &over, out);
}
