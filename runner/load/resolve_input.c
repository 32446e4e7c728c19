/* Where a buffer's first contents or a `read` come from: a file, or an earlier job's output. */
#include "load/resolver.h"

#include "base/checked.h"
#include "load/settings.h"
#include "output/picture.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The link was checked on loading, and the entry's needs have been resolved. */
static const known_output *output_of(const resolver *r, const job_input *input) {
    const known_output *output = r->jobs->outputs[input->entry].items;
    while (strcmp(output->spec.name, input->output) != 0) {
        output++;
    }
    return output;
}

/* A picture holds its pixels. `raw` has a fourth lane for three, which is no part of it. */
static shape frame_shape(const known_output *output) {
    if (output_has(&output->spec, FORMAT_IS_PICTURE)) {
        picture p = picture_of(&output->spec);
        return picture_stored_shape(&p);
    }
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
    out->output_frames = output->frames;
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

/* Digits are a column's number, unless they stand in quotes. */
static bool read_column(resolver *r, const node *n, data_column *out) {
    if (!node_expect(n, n->kind == NODE_TEXT && n->count > 0 ? NODE_TEXT : 0,
                     "a column's name or number", r->err)) {
        return false;
    }
    size_t sign = n->text[0] == '-';
    if (n->is_quoted || n->count == sign
        || strspn(n->text + sign, "0123456789") < n->count - sign) {
        out->name = n->text;
        return true;
    }
    out->number = min_u64(strtoull(n->text, NULL, 10), INT64_MAX);
    return sign == 0 || fail_at(r->err, n->place, "columns are counted from 0, at the left");
}

static bool read_options(resolver *r, const fields *f, data_options *out) {
    const node *format = f->at[KEY_INPUT_FORMAT], *list = f->at[KEY_INPUT_COLUMNS];
    if (format != NULL) {
        char *word = arena_string(r->arena, format->text);
        out->format = word;
        for (; *word != '\0'; word++) {
            *word = (char)tolower((unsigned char)*word);
        }
    }
    out->column_count = node_item_count(list);
    data_column *columns = ARENA_ARRAY(r->arena, data_column, out->column_count);
    out->columns = columns;
    bool ok = list == NULL || out->column_count > 0
              || fail_at(r->err, list->place, "the list is empty; name a column, or leave it out");
    for (uint32_t i = 0; ok && i < out->column_count; i++) {
        ok = read_column(r, node_item(list, i), &columns[i]);
    }
    return ok && read_count(r, f->at[KEY_INPUT_OFFSET], 0, &out->offset_bytes);
}

bool resolve_input(resolver *r, const node *n, job_input *out) {
    *out = (job_input){.entry = NO_INDEX, .place = n->place};
    if (n->kind == NODE_TEXT) {
        return read_job_path(r, n, &out->path);
    }
    fields f;
    if (!fields_read(n, GROUP_INPUT, &f, r->err)
        || !read_integer(r, f.at[KEY_FRAME], &out->frame)) {
        return false;
    }
    out->has_frame = f.at[KEY_FRAME] != NULL;
    return f.alternative == KEY_JOB
               ? resolve_link(r, &f, out)
               : read_job_path(r, f.at[KEY_PATH], &out->path) && read_options(r, &f, &out->options);
}

static bool describe_output(resolver *r, const job_input *input, element_type *type, shape *s) {
    const known_output *output = output_of(r, input);
    bool is_picture = output_has(&output->spec, FORMAT_IS_PICTURE);
    *type = is_picture ? (element_type){SCALAR_UCHAR, .lanes = 1} : output->element;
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
    if (!r->prober->probe(r->prober->context, input, &found, r->err)) {
        return fail_near(r->err, input->place);
    }
    if (found.is_raw) {
        return fail_at(r->err, input->place,
                       "%s holds raw bytes, which do not say what they are; give the buffer a "
                       "`type` and a `shape`",
                       input->path);
    }
    if (found.has_fields && type->fields == NULL) {
        return fail_at(
            r->err, input->place,
            "%s is a structured array; "
            "give the buffer its fields, as in type: {fields: {pos: float3, mass: float}}",
            input->path);
    }
    *type = (element_type){found.scalar, .lanes = found.is_complex ? 2 : 1};
    *s = found.shape;
    if (!input->has_frame || found.is_picture) {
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

bool count_pieces(resolver *r, const job_input *input, const job_buffer *to, uint64_t *pieces,
                  bool *is_exact) {
    probed_data found = {0};
    uint64_t total = input->output_scalars;
    *is_exact = input->path != NULL || input->output_frames != UINT64_MAX || input->has_frame;
    if (input->path != NULL) {
        if (!r->prober->probe(r->prober->context, input, &found, r->err)) {
            return fail_near(r->err, input->place);
        }
        bool is_cut = input->has_frame && !found.is_picture && found.shape.rank > 0;
        total = shape_count(&found.shape) / (is_cut ? max_u64(found.shape.extent[0], 1) : 1);
    } else if (!*is_exact) {
        const known_output *output = output_of(r, input);
        shape frame = frame_shape(output);
        total = capped_mul(output->most_frames, shape_count(&frame));
    }
    *pieces = divide_up(total, found.is_raw ? to->bytes : to->count * to->type.lanes);
    return true;
}
