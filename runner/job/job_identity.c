/* Every word and number that goes into a digest here is part of the stored format. Nothing is taken
 * from an enum's value or a struct's bytes, and nothing may be changed, only added under a
 * condition that no older job meets. */
#include "job/job_identity.h"

#include "job/columns.h"
#include "job/job_names.h"
#include "job/words.h"
#include "output/output_format.h"

#include <string.h>

typedef struct {
    const job *job;
    digest sum;
} hasher;

static void add_word(hasher *s, const char *word) {
    s->sum = digest_add_string(s->sum, word);
}

static void add_count(hasher *s, uint64_t count) {
    s->sum = digest_add_u64(s->sum, count);
}

static void add_digest(hasher *s, digest part) {
    s->sum = digest_add_digest(s->sum, part);
}

static void add_real(hasher *s, double value) {
    add_count(s, (uint64_t)real_number(value).integer);
}

static void add_expression(hasher *s, const expr *e) {
    add_digest(s, e != NULL ? e->form : (digest){0});
}

static void add_expressions(hasher *s, const expr *const *list, uint32_t count) {
    add_count(s, count);
    for (uint32_t i = 0; i < count; i++) {
        add_expression(s, list[i]);
    }
}

static void add_buffer_name(hasher *s, uint32_t buffer) {
    add_word(s, buffer != NO_INDEX ? s->job->buffers[buffer].name : "");
}

/* Its contents are the caller's to add. */
static void add_input(hasher *s, const job_input *input) {
    add_count(s, input->has_frame);
    add_count(s, input->has_frame ? (uint64_t)input->frame : 0);
    s->sum = data_options_digest(s->sum, &input->options);
}

static void add_view(hasher *s, const view *v) {
    add_count(s, v->shape.rank);
    add_count(s, (uint64_t)v->offset);
    for (uint32_t axis = 0; axis < v->shape.rank; axis++) {
        add_count(s, v->shape.extent[axis]);
        add_count(s, (uint64_t)v->stride[axis]);
    }
}

/* Buffers ------------------------------------------------------------------------------------ */

static void add_random(hasher *s, const job_buffer *b) {
    add_word(s, b->random.normal ? "normal" : "uniform");
    if (scalar_is_real(b->type.scalar)) {
        add_real(s, number_as_real(b->random.a));
        add_real(s, number_as_real(b->random.b));
    } else {
        add_count(s, (uint64_t)b->random.a.integer);
        add_count(s, (uint64_t)b->random.b.integer);
    }
    add_count(s, b->random.seed);
}

/* "float[64, 64]", and how it starts unless that is with zeros. */
static const char *buffer_value(const job *j, const job_buffer *b, arena *a) {
    hasher s = {.job = j};
    switch (b->start) {
    case START_FILL: add_digest(&s, digest_of(b->data, element_bytes(b->type))); break;
    case START_VALUES: add_digest(&s, digest_of(b->data, b->bytes)); break;
    case START_INIT: add_expressions(&s, b->formulas, element_scalar_count(b->type)); break;
    case START_FILE: add_input(&s, &b->input); break;
    case START_RANDOM: add_random(&s, b); break;
    case START_ZEROS: return array_full_name(b->type, &b->shape, a);
    case START_SCRATCH:
        return arena_printf(a, "%s scratch", array_full_name(b->type, &b->shape, a));
    }
    return arena_printf(a, "%s %s %s", array_full_name(b->type, &b->shape, a),
                        buffer_start_word(b->start), digest_hex(s.sum).text);
}

/* Stages ------------------------------------------------------------------------------------- */

static digest argument_digest(const job *j, const job_argument *argument) {
    static const char *const kinds[] = {
        [GIVEN_BUFFER] = "buffer", [GIVEN_SCALAR] = "scalar", [GIVEN_LIST] = "list",
        [GIVEN_STRUCT] = "struct", [GIVEN_LOCAL] = "local",   [GIVEN_SAMPLER] = "sampler"};
    hasher s = {.job = j};
    add_word(&s, argument->name != NULL ? argument->name : "");
    add_word(&s, kinds[argument->kind]);
    add_buffer_name(&s, argument->buffer);
    if (argument->kind == GIVEN_SAMPLER) {
        add_count(&s, argument->sampler.is_linear);
        add_word(&s, sampler_address_word(argument->sampler.address));
        add_count(&s, argument->sampler.is_normalized);
    }
    for (uint32_t i = 0; i < argument->scalar_count; i++) {
        const job_scalar *scalar = &argument->scalars[i];
        add_word(&s, scalar->has_cast ? scalar_name(scalar->cast) : "");
        add_expression(&s, scalar->value);
    }
    return s.sum;
}

/* `independent` and `halo` only allow fusion, which changes no result. */
static void add_kernel(hasher *s, const job_kernel *kernel) {
    add_word(s, kernel->name);
    if (kernel->program > 0) {
        add_word(s, s->job->programs[kernel->program - 1].name);
    }
    add_expressions(s, kernel->global, kernel->rank);
    add_expressions(s, kernel->local, kernel->rank);
    add_expressions(s, kernel->offset, kernel->rank);
    digest in_any_order = {0};
    for (uint32_t i = 0; i < kernel->argument_count; i++) {
        digest one = argument_digest(s->job, &kernel->arguments[i]);
        if (kernel->positional) {
            add_digest(s, one);
        } else {
            in_any_order = digest_sum(in_any_order, one);
        }
    }
    add_digest(s, in_any_order);
}

static void add_operands(hasher *s, const stage_term *term) {
    for (uint32_t i = 0; i < term->count; i++) {
        if (term->kind == TERM_BUFFERS) {
            add_buffer_name(s, term->buffers[i]);
        } else {
            add_expression(s, term->kind == TERM_ASSIGNMENTS ? term->assignments[i].value
                                                             : term->expressions[i]);
        }
    }
}

/* What a term has beside its buffers and expressions. The stages of a body are parts of their own.
 */
static void add_particulars(hasher *s, const stage_term *term) {
    switch (term->kind) {
    case TERM_ASSIGNMENTS:
        for (uint32_t i = 0; i < term->count; i++) {
            add_word(s, s->job->vars[term->assignments[i].var].name);
        }
        break;
    case TERM_WORD: add_word(s, term->word != NULL ? term->word : ""); break;
    case TERM_FLAG: add_count(s, term->flag); break;
    case TERM_INPUT: add_input(s, term->input); break;
    case TERM_KERNEL: add_kernel(s, term->kernel); break;
    case TERM_BUFFERS:
    case TERM_EXPRESSIONS:
    case TERM_BODY: break;
    }
}

static digest stage_digest(const job *j, const job_stage *stage) {
    hasher s = {.job = j};
    add_word(&s, stage_kind_word(stage->kind));
    add_count(&s, stage->every);
    add_expression(&s, stage->when);
    if (stage->when != NULL && stage->kind != STAGE_KERNEL) { /* format 1 has it twice */
        add_expression(&s, stage->when);
    }
    for (uint32_t i = 0; i < stage->term_count; i++) {
        add_operands(&s, &stage->terms[i]);
    }
    for (uint32_t i = 0; i < stage->term_count; i++) {
        add_particulars(&s, &stage->terms[i]);
    }
    return s.sum;
}

/* Outputs ------------------------------------------------------------------------------------ */

static void add_subject(hasher *s, const job_output *output) {
    if (output->var != NO_INDEX) {
        add_word(s, s->job->vars[output->var].name);
    } else {
        add_buffer_name(s, output->buffer);
    }
    for (uint32_t i = 0; output->columns != NULL && i < output->columns->shown.count; i++) {
        add_word(s, output->columns->shown.names[i]);
        add_expression(s, output->columns->written[i]);
    }
    for (uint64_t i = 0; i < extract_points_bytes(&output->how) / sizeof(uint64_t); i++) {
        add_count(s, output->how.points[i]);
    }
    if (output->over.op != REDUCE_NONE) {
        add_word(s, "over");
        add_word(s, reduce_op_word(output->over.op));
        add_count(s, output->over.every);
        add_count(s, output->over.from);
    }
}

static digest output_digest(const job *j, const job_output *output) {
    const output_spec *spec = &output->spec;
    hasher s = {.job = j};
    add_word(&s, spec->format->name);
    add_subject(&s, output);
    add_word(&s, reduce_op_word(output->how.op));
    add_view(&s, &output->how.kept);
    add_view(&s, &output->how.along);
    add_count(&s, spec->every);
    add_count(&s, spec->from);
    add_count(&s, output->at_count);
    for (uint32_t i = 0; i < output->at_count; i++) {
        add_count(&s, output->at[i]);
    }
    add_expression(&s, output->when);
    add_count(&s, output->last);
    if (output->field != NULL) {
        add_word(&s, output->field->name);
    }
    if (output_has(spec, FORMAT_IS_PICTURE)) {
        add_word(&s, colormap_word(spec->colormap));
        add_real(&s, spec->low);
        add_real(&s, spec->high);
    }
    if (spec->digits > 0) {
        add_word(&s, "digits");
        add_count(&s, spec->digits);
    }
    return s.sum;
}

/* Params ------------------------------------------------------------------------------------- */

static bool binds_by_name(const job *j) {
    for (uint32_t i = 0; i < j->stage_count; i++) {
        if (j->stages[i]->kind == STAGE_KERNEL && !j->stages[i]->kernel.positional) {
            return true;
        }
    }
    return false;
}

/* A param reads only earlier ones, so one pass from the last settles them all. */
static const bool *deciding_params(const job *j, const source_names *source, arena *a) {
    bool *decides = ARENA_ARRAY(a, bool, j->param_count);
    bool *feeds_steps = ARENA_ARRAY(a, bool, j->param_count);
    bool by_name = binds_by_name(j);
    for (uint32_t i = j->param_count; i-- > 0;) {
        const param_use *use = &j->names->params[i];
        feeds_steps[i] = feeds_steps[i] || use->read_by_steps;
        decides[i] = decides[i] || use->read_by_job || !feeds_steps[i]
                     || (by_name && source->mentions(source->context, j->params[i].name));
        for (uint32_t k = 0; k < use->read_count; k++) {
            decides[use->reads[k]] = decides[use->reads[k]] || decides[i];
            feeds_steps[use->reads[k]] = feeds_steps[use->reads[k]] || feeds_steps[i];
        }
    }
    return decides;
}

/* The parts ---------------------------------------------------------------------------------- */

static void add_part(identity *parts, arena *a, const char *kind, const char *name,
                     const char *value) {
    *ARENA_PUSH(a, parts->parts, parts->count) = (identity_part){
        name != NULL ? arena_printf(a, "%s \"%s\"", kind, name) : kind, arena_string(a, value)};
}

/* Short text stands for itself, so that a message can show it. */
static const char *text_value(const char *text, arena *a) {
    size_t length = strlen(text);
    return length <= 60 ? text : arena_string(a, digest_hex(digest_of(text, length)).text);
}

static void add_program(identity *parts, arena *a, const job_program *program) {
    for (uint32_t i = 0; i < program->define_count; i++) {
        add_part(parts, a, "define",
                 arena_printf(a, "%s.%s", program->name, program->defines[i].name),
                 text_value(program->defines[i].text, a));
    }
    if (program->options[0] != '\0') {
        add_part(parts, a, "compiler options of", program->name, text_value(program->options, a));
    }
}

void job_identity_add(const job *j, const source_names *source, arena *a, identity *parts) {
    const bool *decides = deciding_params(j, source, a);
    for (uint32_t i = 0; i < j->param_count; i++) {
        if (decides[i]
            && j->params[i].text == NULL) { /* a file counts by its bytes, not its path */
            add_part(parts, a, "param", j->params[i].name, number_format(j->params[i].value).text);
        }
    }
    for (uint32_t i = 0; i < j->var_count; i++) {
        add_part(parts, a, "var", j->vars[i].name, number_format(j->vars[i].value).text);
    }
    for (uint32_t i = 0; i < j->define_count; i++) {
        add_part(parts, a, "define", j->defines[i].name, text_value(j->defines[i].text, a));
    }
    if (j->options[0] != '\0') {
        add_part(parts, a, "compiler options", NULL, text_value(j->options, a));
    }
    for (uint32_t i = 0; i < j->program_count; i++) {
        add_program(parts, a, &j->programs[i]);
    }
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        add_part(parts, a, "buffer", j->buffers[i].name, buffer_value(j, &j->buffers[i], a));
        if (j->buffers[i].image != IMAGE_NONE) {
            add_part(parts, a, "image", j->buffers[i].name, image_kind_word(j->buffers[i].image));
        }
        if (j->buffers[i].is_complex) {
            add_part(parts, a, "complex buffer", j->buffers[i].name, "true");
        }
    }
    for (uint32_t i = 0; i < j->stage_count; i++) {
        const char *label = j->stages[i]->label;
        add_part(parts, a, arena_copy(a, label, strcspn(label, "(") - 1), NULL,
                 digest_hex(stage_digest(j, j->stages[i])).text);
    }
    for (uint32_t i = 0; i < j->output_count; i++) {
        add_part(parts, a, "output", j->outputs[i].spec.name,
                 digest_hex(output_digest(j, &j->outputs[i])).text);
    }
}
