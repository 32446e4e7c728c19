/* Where a buffer's first contents or a `read` come from: a file, or an earlier job's output. */
#include "load/resolver.h"

#include "base/checked.h"
#include "load/settings.h"
#include "output/output_format.h"

#include <string.h>

/* The link was checked on loading, and the entry's needs have been resolved. */
static const known_output *output_of(const resolver *r, const job_input *input) {
    const known_output *output = r->jobs->outputs[input->entry].items;
    while (strcmp(output->spec.name, input->output) != 0) {
        output++;
    }
    return output;
}

/* `raw` has a fourth lane for three, which is no part of it. */
static shape frame_shape(const known_output *output) {
    shape s = output->spec.shape;
    if (output->element.lanes > 1) {
        s.extent[s.rank - 1] = output->element.lanes;
    }
    return s;
}

static bool check_frame(resolver *r, const known_output *output, const node *frame,
                        job_input *input) {
    uint64_t position = 0;
    if (!checked_index(input->frame, output->frames, &position)) {
        return fail_at(r->err, frame->place,
                       "there is no frame %" PRId64 ": output \"%s\" of job \"%s\" has %" PRIu64,
                       input->frame, input->output, input->job, output->frames);
    }
    input->has_frame = output->spec.framed; /* a single array is its own first and last frame */
    return true;
}

static bool resolve_link(resolver *r, const fields *f, job_input *out) {
    if (!link_target(r->jobs, r->entry, f->at[KEY_JOB], &out->entry, r->err)) {
        return false;
    }
    out->job = r->jobs->entries[out->entry].name;
    out->output = f->at[KEY_OUTPUT]->text;
    const known_output *output = output_of(r, out);
    out->spec = &output->spec;
    uint64_t frames = out->has_frame ? 1 : output->frames != UINT64_MAX ? output->frames : 0;
    shape frame = frame_shape(output);
    out->output_scalars = capped_mul(frames, shape_count(&frame));
    if (!output_has(&output->spec, FORMAT_IS_READABLE)) {
        return fail_at(r->err, f->at[KEY_OUTPUT]->place,
                       "output \"%s\" of job \"%s\" is %s, and only %s can be read back; "
                       "give that job an npy output too",
                       out->output, out->job, output->spec.format->name,
                       output_formats_with(FORMAT_IS_READABLE, r->arena));
    }
    return f->at[KEY_FRAME] == NULL || check_frame(r, output, f->at[KEY_FRAME], out);
}

bool resolve_input(resolver *r, const node *n, job_input *out) {
    *out = (job_input){.entry = NO_INDEX, .place = n->place};
    if (n->kind == NODE_TEXT) {
        return read_path(n, r->job->folder, r->arena, &out->path, r->err);
    }
    fields f;
    if (!fields_read(n, GROUP_INPUT, &f, r->err)
        || !read_integer(r, f.at[KEY_FRAME], &out->frame)) {
        return false;
    }
    out->has_frame = f.at[KEY_FRAME] != NULL;
    return f.alternative == KEY_JOB
               ? resolve_link(r, &f, out)
               : read_path(f.at[KEY_PATH], r->job->folder, r->arena, &out->path, r->err);
}

static bool describe_output(resolver *r, const job_input *input, element_type *type, shape *s) {
    const known_output *output = output_of(r, input);
    *type = output->element;
    *s = frame_shape(output);
    if (!output->spec.framed || input->has_frame) {
        return true;
    }
    if (output->frames == UINT64_MAX || s->rank == SHAPE_MAX_AXES) {
        return fail_at(r->err, input->place,
                       "the shape of all frames of output \"%s\" cannot be known in advance; "
                       "choose one, as with frame: -1, or give \"type\" and \"shape\"",
                       input->output);
    }
    memmove(s->extent + 1, s->extent, s->rank++ * sizeof *s->extent);
    s->extent[0] = output->frames;
    return true;
}

bool describe_input(resolver *r, const job_input *input, element_type *type, shape *s) {
    if (input->path == NULL) {
        return describe_output(r, input, type, s);
    }
    probed_data found = {0};
    if (!r->prober->probe(r->prober->context, input->path, &found, r->err)) {
        return fail_near(r->err, input->place);
    }
    if (found.has_fields && type->fields == NULL) {
        return fail_at(
            r->err, input->place,
            "%s is a structured array; "
            "give the buffer its fields, as in type: {fields: {pos: float3, mass: float}}",
            input->path);
    }
    *type = (element_type){found.scalar, found.is_complex ? 2 : 1};
    *s = found.shape;
    if (!input->has_frame) {
        return true;
    }
    if (s->rank <= found.is_complex) {
        return fail_at(r->err, input->place, "%s holds one number, so it has no frames",
                       input->path);
    }
    memmove(s->extent, s->extent + 1, --s->rank * sizeof *s->extent);
    s->extent[s->rank] = 0;
    return true;
}
