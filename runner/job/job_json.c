/* The keys are the job file's own. An expression is its value where that is constant, and its text
 * otherwise. */
#include "job/job_json.h"

#include "base/json.h"
#include "expr/operation.h"
#include "job/columns.h"
#include "job/words.h"
#include "output/output_format.h"

#include <math.h>

/* Each helper gives NULL for what is not there, and that leaves its key out. */
static void put(json_t *object, const char *key, json_t *value) {
    if (value != NULL) {
        json_object_set_new(object, key, value);
    }
}

static json_t *one_pair(const char *key, json_t *value) {
    return json_pack("{so}", key, value);
}

static json_t *flag_json(bool is_set) {
    return is_set ? json_true() : NULL;
}

static json_t *count_json(uint64_t count) {
    return json_integer((json_int_t)count);
}

static json_t *number_json(number value) {
    if (!value.is_real && !value.is_large) {
        return json_integer(value.integer);
    }
    double real = number_as_real(value);
    return isfinite(real) && number_compare(value, real_number(real)) == 0
               ? json_real(real)
               : json_string(number_format(value).text);
}

static json_t *expression_json(const expr *e) {
    number value;
    error ignored;
    if (e == NULL) {
        return NULL;
    }
    return expr_uses(e) == 0 && expr_eval(e, NULL, &value, &ignored)
               ? number_json(value)
               : json_safe_string(expr_text(e));
}

static json_t *expressions_json(const expr *const *list, uint32_t count) {
    json_t *array = list[0] != NULL ? json_array() : NULL;
    for (uint32_t i = 0; array != NULL && i < count; i++) {
        json_array_append_new(array, expression_json(list[i]));
    }
    return array;
}

static json_t *counts_json(const uint64_t *counts, uint32_t length) {
    json_t *array = json_array();
    for (uint32_t i = 0; i < length; i++) {
        json_array_append_new(array, count_json(counts[i]));
    }
    return array;
}

static json_t *values_json(const job_value *values, uint32_t count) {
    json_t *object = json_object();
    for (uint32_t i = 0; i < count; i++) {
        put(object, values[i].name,
            values[i].text != NULL ? json_safe_string(values[i].text)
                                   : number_json(values[i].value));
    }
    return object;
}

/* Buffers ------------------------------------------------------------------------------------ */

/* More values than this are only counted. */
enum { MOST_VALUES_SHOWN = 1024 };

static json_t *input_json(const job_input *input) {
    const data_options *options = &input->options;
    json_t *frame = input->has_frame ? json_integer(input->frame) : NULL;
    if (input->path == NULL) {
        return json_pack("{so,so,so*}", "job", json_safe_string(input->job), "output",
                         json_safe_string(input->output), "frame", frame);
    }
    json_t *columns = options->column_count > 0 ? json_array() : NULL;
    for (uint32_t i = 0; i < options->column_count; i++) {
        const data_column *c = &options->columns[i];
        json_array_append_new(columns, c->name ? json_safe_string(c->name) : count_json(c->number));
    }
    return json_pack("{so,so*,ss*,so*,so*}", "path", json_safe_string(input->path), "frame", frame,
                     "format", options->format, "offset",
                     options->offset_bytes > 0 ? count_json(options->offset_bytes) : NULL,
                     "columns", columns);
}

static json_t *elements_json(const job_buffer *b, uint64_t count) {
    if (count > MOST_VALUES_SHOWN) {
        return one_pair("count", count_json(count));
    }
    json_t *array = json_array();
    uint32_t each = element_scalar_count(b->type);
    for (uint64_t i = 0; i < count * each; i++) {
        element_scalar scalar = element_scalar_at(b->type, (uint32_t)(i % each));
        const char *at =
            (const char *)b->data + i / each * element_bytes(b->type) + scalar.offset_bytes;
        json_array_append_new(array, number_json(scalar_load(scalar.type, at)));
    }
    return array;
}

static json_t *start_json(const job_buffer *b) {
    switch (b->start) {
    case START_FILL: return elements_json(b, 1);
    case START_VALUES: return elements_json(b, b->count);
    case START_INIT: return expressions_json(b->formulas, element_scalar_count(b->type));
    case START_FILE: return input_json(&b->input);
    case START_RANDOM:
        return json_pack("{s[oo]so}", b->random.normal ? "normal" : "uniform",
                         number_json(b->random.a), number_json(b->random.b), "seed",
                         count_json(b->random.seed));
    case START_SCRATCH: return json_true();
    case START_ZEROS: break;
    }
    return NULL;
}

static json_t *buffer_json(const job_buffer *b) {
    return json_pack("{ss,so,so*}", "type", ELEMENT_FULL_NAME(b->type), "shape",
                     counts_json(b->shape.extent, b->shape.rank), buffer_start_word(b->start),
                     start_json(b));
}

/* Stages ------------------------------------------------------------------------------------- */

static json_t *stages_json(const job *j, stage_list list);

static json_t *name_json(const job *j, uint32_t buffer) {
    return json_string(j->buffers[buffer].name);
}

static json_t *scalar_json(const job_scalar *scalar) {
    json_t *value = expression_json(scalar->value);
    return scalar->has_cast ? one_pair(scalar_name(scalar->cast), value) : value;
}

static json_t *argument_json(const job *j, const job_argument *argument) {
    if (argument->kind == GIVEN_BUFFER) {
        json_t *name = name_json(j, argument->buffer);
        return argument->reinterpret ? one_pair("reinterpret", name) : name;
    }
    if (argument->kind == GIVEN_SAMPLER) {
        sampler_spec s = argument->sampler;
        return json_pack("{s{ss,ss,sb}}", "sampler", "filter", s.is_linear ? "linear" : "nearest",
                         "address", sampler_address_word(s.address), "normalized", s.is_normalized);
    }
    if (argument->kind == GIVEN_SCALAR || argument->kind == GIVEN_LOCAL) {
        json_t *value = scalar_json(argument->scalars);
        return argument->kind == GIVEN_LOCAL ? one_pair("local_bytes", value) : value;
    }
    json_t *array = json_array();
    for (uint32_t i = 0; i < argument->scalar_count; i++) {
        json_array_append_new(array, scalar_json(&argument->scalars[i]));
    }
    return argument->kind == GIVEN_STRUCT ? one_pair("struct", array) : array;
}

static void put_kernel(const job *j, const job_kernel *kernel, json_t *object) {
    put(object, "kernel",
        kernel->program > 0
            ? json_sprintf("%s.%s", j->programs[kernel->program - 1].name, kernel->name)
            : json_string(kernel->name));
    put(object, "global", expressions_json(kernel->global, kernel->rank));
    put(object, "local", expressions_json(kernel->local, kernel->rank));
    put(object, "offset", expressions_json(kernel->offset, kernel->rank));
    json_t *arguments = kernel->positional ? json_array() : json_object();
    for (uint32_t i = 0; i < kernel->argument_count; i++) {
        json_t *argument = argument_json(j, &kernel->arguments[i]);
        if (kernel->positional) {
            json_array_append_new(arguments, argument);
        } else {
            put(arguments, kernel->arguments[i].name, argument);
        }
    }
    put(object, "args", arguments);
    put(object, "independent", flag_json(kernel->independent));
    put(object, "halo", kernel->has_halo ? count_json(kernel->halo) : NULL);
}

static json_t *assignments_json(const job *j, const stage_term *term) {
    json_t *object = json_object();
    for (uint32_t i = 0; i < term->count; i++) {
        put(object, j->vars[term->assignments[i].var].name,
            expression_json(term->assignments[i].value));
    }
    return object;
}

static json_t *operand_json(const job *j, const stage_term *term, uint32_t index) {
    return term->kind == TERM_BUFFERS ? name_json(j, term->buffers[index])
                                      : expression_json(term->expressions[index]);
}

static json_t *operands_json(const job *j, const stage_term *term) {
    if (!term->is_list) {
        return operand_json(j, term, 0);
    }
    json_t *array = json_array();
    for (uint32_t i = 0; i < term->count; i++) {
        json_array_append_new(array, operand_json(j, term, i));
    }
    return array;
}

static void put_term(const job *j, const stage_term *term, json_t *object) {
    switch (term->kind) {
    case TERM_BUFFERS:
    case TERM_EXPRESSIONS: put(object, term->key, operands_json(j, term)); break;
    case TERM_ASSIGNMENTS: put(object, term->key, assignments_json(j, term)); break;
    case TERM_WORD: put(object, term->key, json_string(term->word)); break;
    case TERM_FLAG: put(object, term->key, flag_json(term->flag)); break;
    case TERM_INPUT: put(object, term->key, input_json(term->input)); break;
    case TERM_KERNEL: put_kernel(j, term->kernel, object); break;
    case TERM_BODY: put(object, term->key, stages_json(j, *term->body)); break;
    }
}

static json_t *stages_json(const job *j, stage_list list) {
    json_t *array = json_array();
    for (uint32_t i = 0; i < list.count; i++) {
        json_t *object = json_object();
        for (uint32_t k = 0; k < list.stages[i].term_count; k++) {
            put_term(j, &list.stages[i].terms[k], object);
        }
        put(object, "when", expression_json(list.stages[i].when));
        if (list.stages[i].every != 1) {
            put(object, "every", count_json(list.stages[i].every));
        }
        json_array_append_new(array, object);
    }
    return array;
}

/* Outputs ------------------------------------------------------------------------------------ */

static json_t *points_json(const job_output *output) {
    json_t *points = json_array();
    for (uint64_t i = 0; i < output->spec.shape.extent[0]; i++) {
        json_array_append_new(
            points, counts_json(output->points + i * output->point_rank, output->point_rank));
    }
    return points;
}

static json_t *subject_json(const job *j, const job_output *output) {
    if (output->var != NO_INDEX) {
        return one_pair("var", json_safe_string(j->vars[output->var].name));
    }
    if (output->columns != NULL) {
        json_t *columns = json_object();
        for (uint32_t i = 0; i < output->columns->shown.count; i++) {
            put(columns, output->columns->shown.names[i],
                expression_json(output->columns->written[i]));
        }
        return one_pair("columns", columns);
    }
    const job_buffer *b = &j->buffers[output->buffer];
    const job_window *over = &output->over;
    json_t *subject = one_pair("buffer", json_safe_string(b->name));
    put(subject, "points", output->points != NULL ? points_json(output) : NULL);
    if (over->op != REDUCE_NONE) {
        put(subject, "over",
            json_pack("{ss,so,so}", "op", reduce_op_word(over->op), "every",
                      count_json(over->every), "from", count_json(over->from)));
    }
    return subject;
}

static json_t *output_json(const job *j, const job_output *output) {
    const output_spec *spec = &output->spec;
    json_t *object = subject_json(j, output);
    /* clang-format off */
    json_object_update_new(object, json_pack("{so*,so*,so*,so*,so*,so*,ss*,ss,so*,ss,so,ss*,so*,ss*}",
        "every", spec->every > 0 ? count_json(spec->every) : NULL,
        "from", spec->every > 0 ? count_json(spec->from) : NULL,
        "at", output->at_count > 0 ? counts_json(output->at, output->at_count) : NULL,
        "when", expression_json(output->when),
        "last", flag_json(output->last),
        "slice", output->slice != NULL ? json_safe_string(output->slice) : NULL,
        "reduce", output->how.op != REDUCE_NONE ? reduce_op_word(output->how.op) : NULL,
        "format", spec->format->name,
        "digits", spec->digits > 0 ? count_json(spec->digits) : NULL,
        "frame_type", ELEMENT_FULL_NAME(output_element(spec)),
        "frame_shape", counts_json(spec->shape.extent, spec->shape.rank),
        "colormap", output_has(spec, FORMAT_IS_PICTURE) ? colormap_word(spec->colormap) : NULL,
        "range", spec->has_range ? json_pack("[ff]", spec->low, spec->high) : NULL,
        "field", output->field != NULL ? output->field->name : NULL));
    /* clang-format on */
    return object;
}

/* The job ------------------------------------------------------------------------------------ */

static void put_source(const job *j, json_t *object) {
    json_t *paths = json_array();
    for (uint32_t i = 0; i < j->source_count; i++) {
        if (j->sources[i].path != NULL) {
            json_array_append_new(paths, json_safe_string(j->sources[i].path));
        } else {
            put(object, "code", json_safe_string(j->sources[i].code));
        }
    }
    put(object, "source", paths);
    json_t *folders = json_array();
    for (uint32_t i = 0; i < j->include_folder_count; i++) {
        json_array_append_new(folders, json_safe_string(j->include_folders[i]));
    }
    put(object, "include", folders);
    json_t *defines = json_object();
    for (uint32_t i = 0; i < j->define_count; i++) {
        put(defines, j->defines[i].name, json_safe_string(j->defines[i].text));
    }
    put(object, "defines", defines);
    put(object, "options", json_safe_string(j->options));
}

static json_t *programs_json(const job *j) {
    json_t *all = j->program_count > 0 ? json_object() : NULL;
    for (uint32_t i = 0; i < j->program_count; i++) {
        json_t *object = json_object();
        job alone = job_with_program(j, i + 1);
        put_source(&alone, object);
        put(all, j->programs[i].name, object);
    }
    return all;
}

json_t *job_to_json(const job *j) {
    json_t *object = one_pair("name", json_safe_string(j->name));
    put_source(j, object);
    put(object, "programs", programs_json(j));
    put(object, "params", values_json(j->params, j->param_count));
    put(object, "vars", values_json(j->vars, j->var_count));
    json_t *buffers = json_object();
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        const job_buffer *b = &j->buffers[i];
        json_t *buffer = buffer_json(b);
        put(buffer, "image",
            b->image > IMAGE_AS_USED ? json_string(image_kind_word(b->image))
                                     : flag_json(b->image == IMAGE_AS_USED));
        put(buffers, b->name, buffer);
    }
    put(object, "buffers", buffers);
    if (j->start.is_given) {
        bool is_folder = j->start.results != NULL;
        put(object, "start",
            json_pack("{so,so}", is_folder ? "results" : "job",
                      json_safe_string(is_folder ? j->start.results : j->start.job), "step",
                      count_json(j->start.step)));
    }
    put(object, "steps", count_json(job_own_steps(j)));
    for (job_section section = 0; section < SECTION_COUNT; section++) {
        put(object, section_word(section), stages_json(j, j->sections[section]));
    }
    json_t *outputs = json_object();
    for (uint32_t i = 0; i < j->output_count; i++) {
        put(outputs, j->outputs[i].spec.name, output_json(j, &j->outputs[i]));
    }
    put(object, "outputs", outputs);
    return object;
}
