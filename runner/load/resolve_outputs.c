/* What a job writes: of which buffer or var, when, which part, and in what format. */
#include "load/resolver.h"

#include "base/checked.h"
#include "base/text.h"
#include "job/view.h"
#include "load/output_parts.h"
#include "load/reduction.h"
#include "load/settings.h"
#include "output/output_format.h"

#include <stdlib.h>
#include <string.h>

/* What ---------------------------------------------------------------------------------------- */

bool output_refuse_scratch(resolver *r, uint32_t buffer, source_place place) {
    return r->buffers[buffer].start != START_SCRATCH
           || fail_at(r->err, place,
                      "\"%s\" is scratch, so it is gone when a step ends; an output cannot use it",
                      r->buffers[buffer].name);
}

bool output_read_expression(resolver *r, const node *n, const expr **out) {
    bool ok = read_expression(r, n, RUNNING, out);
    for (uint32_t i = 0; ok && n != NULL && i < (*out)->length; i++) {
        const instruction *at = &(*out)->code[i];
        ok = at->opcode != READ_ELEMENT || output_refuse_scratch(r, at->buffer->index, n->place);
    }
    return ok;
}

static bool read_subject(resolver *r, const node *key, const fields *f, job_output *out) {
    const node *name = f->alternative != KEY_COUNT ? f->at[f->alternative] : key;
    name_kind found = job_name_meaning(r->job, NULL, name->text).kind;

    if (f->alternative == KEY_VAR || (name == key && found == NAME_VAR)) {
        return read_name(r, name, NAME_VAR, &out->var);
    }
    if (name == key && found == NAME_UNKNOWN) {
        suggestion s = {.word = name->text};
        name_table_offer(&r->names->table, &s);
        error_set_at(r->err, name->place, "no buffer or var has this name");
        return fail_suggesting(&s, "; say what to write with \"buffer\" or \"var\"", r->err);
    }
    return read_name(r, name, NAME_BUFFER, &out->buffer)
           && output_refuse_scratch(r, out->buffer, name->place);
}

static const char *slice_text(const node *slice, arena *a) {
    text joined = {.arena = a};
    for (uint32_t i = 0; i < node_item_count(slice); i++) {
        text_printf(&joined, "%s%s", i > 0 ? ", " : "", node_item(slice, i)->text);
    }
    return text_string(&joined);
}

/* The sum of complex numbers is one too, so unless `axis` says so, its parts are not added up. */
static uint32_t without_complex_parts(const job_buffer *b, const view *part, reduce_op op) {
    uint32_t rank = part->shape.rank;
    bool is_spared = b->is_complex && (op == REDUCE_SUM || op == REDUCE_MEAN) && rank > 0
                     && part->source[rank - 1].axis == b->shape.rank;
    return is_spared ? (1U << (rank - 1)) - 1 : UINT32_MAX;
}

static bool read_extract(resolver *r, const fields *f, job_output *out) {
    const job_buffer *b = &r->buffers[out->buffer];
    const node *slice = f->at[KEY_SLICE];
    bool is_reduced = f->at[KEY_REDUCE] != NULL;
    bool is_padded = output_has(&out->spec, FORMAT_KEEPS_PADDING) && slice == NULL && !is_reduced
                     && f->at[KEY_OVER] == NULL && f->at[KEY_POINTS] == NULL;
    view part = out->field != NULL ? view_of_field(b, out->field) : view_of_buffer(b, is_padded);
    scalar_type scalar = out->field != NULL ? out->field->type.scalar : b->type.scalar;
    if (slice != NULL && !resolve_slice(r, slice, &part)) {
        return false;
    }
    out->slice = slice != NULL ? slice_text(slice, r->arena) : NULL;
    if (!is_reduced) {
        part = out->spec.fields != NULL ? view_with_words(part, b) : part;
        out->how = (extract){REDUCE_NONE, scalar, scalar, .kept = part};
        return true;
    }
    reduce_op op = reduce_op_at(f, KEY_REDUCE);
    uint32_t axes = without_complex_parts(b, &part, op);
    return (f->at[KEY_AXIS] == NULL
            || read_reduced_axes(r, f->at[KEY_AXIS], part.shape.rank, "after any slice", &axes))
           && (extract_reduction(&part, axes, op, scalar, reduction_result_type(op, scalar),
                                 &out->how, r->err)
               || fail_near(r->err, f->at[KEY_REDUCE]->place));
}

static bool read_frame(resolver *r, const fields *f, job_output *out) {
    output_spec *spec = &out->spec;
    const node *cut = f->at[KEY_SLICE] != NULL ? f->at[KEY_SLICE] : f->at[KEY_REDUCE];
    cut = cut != NULL ? cut : f->at[KEY_POINTS];
    if (out->buffer != NO_INDEX) {
        if (!read_extract(r, f, out) || !resolve_points(r, f, out)) {
            return false;
        }
        spec->scalar = out->how.result;
        spec->shape = out->how.kept.shape;
        describe_frame(r, out);
    } else if (cut != NULL) {
        return fail_at(r->err, cut->place, "a var is one number, so it cannot be cut or reduced");
    } else {
        spec->scalar = r->job->vars[out->var].value.is_real ? SCALAR_DOUBLE : SCALAR_LONG;
    }
    spec->frame_bytes = capped_mul(shape_count(&spec->shape), scalar_bytes(spec->scalar));
    if (spec->fields != NULL) {
        spec->shape.extent[--spec->shape.rank] = 0; /* the words of each struct */
    }
    return true;
}

/* When ---------------------------------------------------------------------------------------- */

static bool read_at(resolver *r, const node *list, job_output *out) {
    if (list == NULL) {
        return true;
    }
    uint32_t count = node_item_count(list);
    uint64_t *steps = ARENA_ARRAY(r->arena, uint64_t, count);
    for (uint32_t i = 0; i < count; i++) {
        if (!read_count(r, node_item(list, i), 0, &steps[i])) {
            return false;
        }
    }
    qsort(steps, count, sizeof *steps, compare_u64s);
    for (uint32_t i = 0; i < count; i++) {
        if (i == 0 || steps[i] != steps[out->at_count - 1]) {
            steps[out->at_count++] = steps[i];
        }
    }
    out->at = steps;
    return count > 0 || fail_at(r->err, list->place, "\"at\" needs a step or more");
}

static bool read_schedule(resolver *r, const fields *f, job_output *out) {
    output_spec *spec = &out->spec;
    if (!read_count(r, f->at[KEY_EVERY], 1, &spec->every)) {
        return false;
    }
    spec->from = spec->every;
    if (!read_count(r, f->at[KEY_FROM], 0, &spec->from) || !read_at(r, f->at[KEY_AT], out)
        || !output_read_expression(r, f->at[KEY_WHEN], &out->when)
        || !read_flag(f->at[KEY_LAST], &out->last, r->err)) {
        return false;
    }
    spec->lists_steps = out->at_count > 0 || out->when != NULL || out->last;
    spec->framed = spec->lists_steps || spec->every > 0;
    if (spec->framed && r->job->start.is_given) {
        spec->lists_steps = true;
        out->missed_frames = output_frames_before(out, output_first_step(out, r->job->start.step));
    }
    return true;
}

/* Pictures ------------------------------------------------------------------------------------ */

static bool read_picture(resolver *r, const fields *f, output_spec *spec) {
    const node *range = f->at[KEY_RANGE];
    if (!output_has(spec, FORMAT_IS_PICTURE)) {
        const node *stray = range != NULL ? range : f->at[KEY_COLORMAP];
        return stray == NULL
               || fail_at(r->err, stray->place, "\"%s\" goes only with format: %s",
                          range != NULL ? "range" : "colormap",
                          output_formats_with(FORMAT_IS_PICTURE, r->arena));
    }
    spec->colormap = (output_colormap)min_u64(fields_choice(f, KEY_COLORMAP), COLORMAP_GREY);
    spec->has_range = range != NULL;
    number ends[2] = {0};
    if (range != NULL && !read_two_numbers(r, range, "[low, high]", ends)) {
        return false;
    }
    spec->low = number_as_real(ends[0]);
    spec->high = number_as_real(ends[1]);
    return range == NULL || spec->low < spec->high
           || fail_at(r->err, range->place, "in [low, high], low must be less than high");
}

static bool read_digits(resolver *r, const node *n, output_spec *spec) {
    uint64_t digits = 0;
    if (n == NULL) {
        return true;
    }
    if (!output_has(spec, FORMAT_IS_FOLDER)) {
        return fail_at(r->err, n->place, "\"digits\" goes only with format: %s",
                       output_formats_with(FORMAT_IS_FOLDER, r->arena));
    }
    if (!read_count(r, n, 1, &digits)) {
        return false;
    }
    spec->digits = digits > 1 ? (uint32_t)digits : 0;
    return digits <= LIMIT_STEP_DIGITS
           || fail_at(r->err, n->place, "no step has more than %d digits", LIMIT_STEP_DIGITS);
}

/* The whole ----------------------------------------------------------------------------------- */

/* No two outputs' files, and none of the runner's own, may have one name. */
static bool check_output_name(resolver *r, const node *key, const output_spec *spec) {
    bool is_folder = output_has(spec, FORMAT_IS_FOLDER);
    const char *suffix = strrchr(key->text, '.');
    if (suffix != NULL && (is_folder || strcmp(suffix, ".steps") == 0)) {
        return fail_at(r->err, key->place, "%s, which could clash with another file",
                       is_folder ? "the folder of its frames would have a dot in its name"
                                 : "the name ends in \".steps\"");
    }
    return true;
}

static bool check_format(resolver *r, const fields *f, const node *key, const output_spec *spec) {
    const node *chosen = f->at[KEY_FORMAT] != NULL ? f->at[KEY_FORMAT] : key;
    return spec->format->check == NULL || spec->format->check(spec, r->err)
           || fail_near(r->err, chosen->place);
}

static bool read_contents(resolver *r, const node *key, const fields *f, job_output *out) {
    return f->alternative == KEY_OUTPUT_COLUMNS
               ? resolve_columns(r, f, out)
               : read_subject(r, key, f, out) && resolve_field(r, f, out) && read_frame(r, f, out);
}

static bool read_output(resolver *r, const node *key, const node *map, job_output *out) {
    fields f;
    if (!node_expect(map, NODE_MAP | NODE_EMPTY, "nothing, or a map such as {every: 100}", r->err)
        || !fields_read(map, GROUP_OUTPUT, &f, r->err)) {
        return false;
    }
    out->place = key->place;
    out->buffer = out->var = NO_INDEX;
    out->spec.name = key->text;
    out->spec.format = output_formats[fields_choice(&f, KEY_FORMAT)];
    return check_output_name(r, key, &out->spec) && read_contents(r, key, &f, out)
           && read_schedule(r, &f, out) && resolve_window(r, &f, out)
           && check_format(r, &f, key, &out->spec) && read_picture(r, &f, &out->spec)
           && read_digits(r, f.at[KEY_DIGITS], &out->spec);
}

bool resolve_outputs(resolver *r) {
    const node *map = r->written.at[KEY_OUTPUTS];
    r->job->output_count = node_count(map);
    job_output *outputs = ARENA_ARRAY(r->arena, job_output, r->job->output_count);
    r->job->outputs = outputs;
    for (uint32_t i = 0; i < r->job->output_count; i++) {
        const node *key = node_key(map, i);
        if (!check_file_name(key, "an output", r->err)) {
            return false;
        }
        if (!read_output(r, key, node_value(map, i), &outputs[i])) {
            return fail_within(r->err, "output \"%s\"", key->text);
        }
    }
    return true;
}
