#include "fusion/steering/course.h"

#include "base/checked.h"
#include "base/units.h"
#include "fusion/obstacles.h"
#include "fusion/steering/exact.h"
#include "job/columns.h"
#include "job/images.h"
#include "job/window.h"
#include "library/builtin_order.h"

#include <string.h>

#define MOST_STAGES 64
/* Each result of a reduction is a task, or two. */
#define MOST_RESULTS 4
/* Stages with a longer `every` cost a launch that ends for them too little. */
#define MOST_EVERY 64
/* These are written into the kernel's text. */
#define MOST_POINT_SCALARS 1024
#define MOST_SLOTS 64

static bool is_seldom(const job_stage *stage) {
    return stage->every > MOST_EVERY || (stage->parent != NULL && is_seldom(stage->parent));
}

static bool is_tried_at_every_step(const job_output *output) {
    return output->spec.framed && output_next_frame(output, INT64_MAX - 1) == INT64_MAX - 1
           && output_next_frame(output, INT64_MAX) == INT64_MAX;
}

bool course_may_help(const job *j, const loop_stage *loop) {
    bool launches = false, helps = false;
    for (uint32_t id = 0; id < j->stage_count; id++) {
        const job_stage *stage = j->stages[id];
        if (stage->section != SECTION_LOOP || is_seldom(stage) || stage->kind == STAGE_READ) {
            continue;
        }
        launches |= loop[id].launches;
        helps |= stage->when != NULL || stage->every > 1 || (loop[id].uses & EXPR_USES_BUFFER)
                 || (!loop[id].launches && stage->kind != STAGE_SWAP && stage->kind != STAGE_COPY);
        for (uint32_t i = 0; loop[id].launches && i < stage->kernel.argument_count; i++) {
            const job_argument *argument = &stage->kernel.arguments[i];
            for (uint32_t k = 0; k < argument->scalar_count; k++) {
                const expr *value = argument->scalars[k].value;
                helps |= (expr_uses(value) & EXPR_USES_STEP) && !expr_is_bare_step(value);
            }
        }
    }
    for (uint32_t i = 0; i < j->output_count; i++) {
        helps |= is_tried_at_every_step(&j->outputs[i]) && !form_could_gather(&j->outputs[i]);
        helps |= output_has_window(&j->outputs[i]) && j->outputs[i].over.every <= MOST_EVERY;
    }
    return launches && helps;
}

/* Places and words --------------------------------------------------------------------------- */

uint32_t course_place_after(const job *j, const job_stage *stage) {
    stage_list list = stage->parent ? stage->parent->repeat.body : j->sections[SECTION_LOOP];
    if (stage + 1 < list.stages + list.count) {
        return course_place_of(stage + 1);
    }
    return stage->parent ? course_place_of(stage->parent) + 1 : PLACE_STAGES_END;
}

uint32_t course_word_of(const course *c, const expr *e) {
    uint32_t i = 0;
    while (c->expressions[i].expr != e) {
        i++;
    }
    return c->expressions[i].word;
}

void course_write_constants(const course *c, int64_t *words) {
    for (uint32_t i = 0; i < c->expression_count; i++) {
        const expr *e = c->expressions[i].expr;
        int64_t *word = &words[c->expressions[i].word];
        for (const instruction *at = e->code; at < e->code + e->length; at++) {
            if (at->opcode == PUSH_CONSTANT) {
                *++word = at->constant.integer;
            }
        }
    }
}

/* What the device can do --------------------------------------------------------------------- */

typedef struct {
    form_survey *survey;
    course *course;
    form_kind kind;
    uint32_t *uses; /* by buffer: what the loop does with it */
} charter;

static uint32_t take_words(course *c, uint32_t count) {
    c->word_count += count;
    return c->word_count - count;
}

/* Each of these gives what keeps a thing on the host, in words that follow its name; or NULL. */

static const char *admit_expression(charter *h, const expr *e) {
    const form_survey *s = h->survey;
    const char *why = exact_obstacle(e, s->job, s->device, s->arena);
    if (why == NULL) {
        uint32_t count = 1;
        for (uint32_t i = 0; i < e->length; i++) {
            count += e->code[i].opcode == PUSH_CONSTANT;
        }
        *ARENA_PUSH(s->arena, h->course->expressions, h->course->expression_count) =
            (course_expression){e, take_words(h->course, count)};
    }
    return why;
}

static const char *admit_value(charter *h, const expr *e, scalar_type type) {
    const char *why = exact_type_obstacle(type, h->survey->device);
    return why ? why : admit_expression(h, e);
}

static const char *admit_arguments(charter *h, const bound_kernel *kernel) {
    const char *why = NULL;
    for (uint32_t i = 0; !why && i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        if (!course_computes(argument)) {
            continue;
        }
        why = argument->declared->is_struct ? "takes a struct that changes" : NULL;
        for (uint32_t k = 0; !why && k < argument->field_count; k++) {
            const bound_field *field = &argument->fields[k];
            why = field->given.has_cast ? exact_type_obstacle(field->given.cast, h->survey->device)
                                        : NULL;
            why = why ? why : admit_value(h, field->given.value, field->type);
        }
    }
    return why;
}

static const char *admit_reduction(charter *h, const extract *how) {
    uint64_t terms = shape_count(&how->along.shape), results = shape_count(&how->kept.shape);
    uint64_t chunks = builtin_chunk_count(terms);
    bool is_ordering = how->op == REDUCE_MIN || how->op == REDUCE_MAX || how->op == REDUCE_ABSMAX;
    if (terms == 0 || results == 0 || results > MOST_RESULTS) {
        return arena_printf(h->survey->arena, "has no terms, or over %d results", MOST_RESULTS);
    }
    if (chunks > 1 && form_of(h->kind)->is_one_group) {
        return arena_printf(h->survey->arena, "has %s terms, too many for one work-group",
                            format_count(terms).text);
    }
    h->course->most_chunks = max_u64(h->course->most_chunks, chunks);
    const char *why = how->result == SCALAR_DOUBLE || (scalar_is_real(how->result) && !is_ordering)
                          ? exact_type_obstacle(SCALAR_DOUBLE, h->survey->device)
                          : NULL;
    if (!why) {
        h->course->total_bytes =
            (uint32_t)max_u64(h->course->total_bytes, builtin_total_bytes(how->op));
        h->course->has_statistics |= how->op == REDUCE_STD;
    }
    return why;
}

static const char *admit_kind(charter *h, const job_stage *stage) {
    const job *j = h->survey->job;
    const char *why = NULL;
    switch (stage->kind) {
    case STAGE_KERNEL: return admit_arguments(h, &h->survey->binding->kernels[stage->id]);
    case STAGE_SWAP:
    case STAGE_COPY: return NULL;
    case STAGE_FILL: {
        element_type type = j->buffers[stage->fill.buffer].type;
        for (uint32_t lane = 0; !why && lane < type.lanes; lane++) {
            why = admit_value(h, stage->fill.values[lane], type.scalar);
        }
        return why;
    }
    case STAGE_REDUCE: return admit_reduction(h, &stage->reduce.how);
    case STAGE_SET:
        for (uint32_t i = 0; !why && i < stage->set.count; i++) {
            bool is_real = j->vars[stage->set.items[i].var].value.is_real;
            why = admit_value(h, stage->set.items[i].value, is_real ? SCALAR_DOUBLE : SCALAR_LONG);
        }
        return why;
    case STAGE_REPEAT: return admit_expression(h, stage->repeat.times);
    case STAGE_BREAK:
    case STAGE_STOP:
    case STAGE_REQUIRE: return admit_expression(h, stage->condition);
    default: return "needs the host";
    }
}

/* Who runs what ------------------------------------------------------------------------------ */

static const char *chart_list(charter *h, stage_list list);

static void chart_stage(charter *h, const job_stage *stage) {
    const form_survey *s = h->survey;
    course_stage *charted = &h->course->stages[stage->id];
    const loop_stage *described = &s->binding->loop[stage->id];
    const char *why = stage->when ? admit_expression(h, stage->when) : NULL;
    charted->host_decides = why != NULL;
    charted->host_reason = why ? NULL : obstacle_of_images(s, described);
    if (!why && !charted->host_reason && described->launches) {
        charted->host_reason = obstacle_to_joining(s, described, false, h->uses);
    }
    if (!charted->host_reason && (why || (why = admit_kind(h, stage)))) {
        charted->host_reason = arena_printf(s->arena, "%s %s", stage->label, why);
    }
    if (!charted->host_reason && stage->kind == STAGE_REPEAT) {
        charted->turn_word = take_words(h->course, 2);
        charted->host_reason = chart_list(h, stage->repeat.body);
    }
}

static bool has_repeat(const course *c, stage_list list) {
    for (const job_stage *stage = list.stages; stage < list.stages + list.count; stage++) {
        if (stage->kind == STAGE_REPEAT && !c->stages[stage->id].host_reason) {
            return true;
        }
    }
    return false;
}

/* A list is left to the host if each pass would halt, with no `repeat` to make up for that. */
static const char *chart_list(charter *h, stage_list list) {
    const char *why = NULL;
    for (const job_stage *stage = list.stages; stage < list.stages + list.count; stage++) {
        const course_stage *charted = &h->course->stages[stage->id];
        chart_stage(h, stage);
        if (!why && stage->every == 1 && (!stage->when || charted->host_decides)) {
            why = charted->host_reason;
        }
    }
    return has_repeat(h->course, list) ? NULL : why;
}

static void list_device_stages(charter *h, stage_list list) {
    form_survey *s = h->survey;
    course *c = h->course;
    for (const job_stage *stage = list.stages; stage < list.stages + list.count; stage++) {
        const loop_stage *described = &s->binding->loop[stage->id];
        if (c->stages[stage->id].host_reason) {
            continue;
        }
        s->fused[s->fused_count++] = described;
        if (form_stage_items(described) > (s->largest ? form_stage_items(s->largest) : 0)) {
            s->largest = described;
        }
        for (uint32_t i = 0; stage->kind == STAGE_SWAP && i < stage->swap.count; i++) {
            uint32_t *word = &c->holder_words[stage->swap.items[i]];
            *word = *word ? *word : take_words(c, 1);
        }
        if (stage->kind == STAGE_REPEAT) {
            c->has_repeat = true;
            list_device_stages(h, stage->repeat.body);
        }
    }
}

/* Whether the device can make a frame or, with `over`, a sample. */
static bool admits_subject(charter *h, const job_output *output) {
    if (output_reads_image(h->survey->job, output)) {
        return false;
    }
    if (output->columns != NULL) {
        return !output->columns->has_moving && output->columns->slot_count <= MOST_SLOTS;
    }
    return output->spec.frame_bytes > 0
           && extract_points_bytes(&output->how) <= MOST_POINT_SCALARS * sizeof(uint64_t)
           && (output->how.op == REDUCE_NONE || !admit_reduction(h, &output->how));
}

static bool admits_samples(charter *h, const job_output *output, uint32_t gathered) {
    bool admits = output_has_window(output) && output->over.every <= MOST_EVERY
                  && gathered < FORM_MOST_GATHERED
                  && (!window_adds(output) || h->survey->device->has_double)
                  && admits_subject(h, output);
    h->course->has_statistics |= admits && window_adds(output);
    return admits;
}

static frames_way way_of(charter *h, const job_output *output, uint32_t gathered) {
    if (output->at_count > 0 || !output->spec.framed) {
        return FRAMES_BY_HOST;
    }
    if (output->when) {
        return admit_expression(h, output->when) ? FRAMES_BY_HOST : FRAMES_WATCHED;
    }
    return output->spec.every > 0 && !output_has_window(output) && gathered < FORM_MOST_GATHERED
                   && admits_subject(h, output)
               ? FRAMES_GATHERED
               : FRAMES_BY_HOST;
}

static const char *chart_outputs(charter *h) {
    const job *j = h->survey->job;
    course *c = h->course;
    for (uint32_t i = 0, gathered = 0; i < j->output_count; i++) {
        frames_way way = way_of(h, &j->outputs[i], gathered);
        gathered += way == FRAMES_GATHERED;
        if (way != FRAMES_BY_HOST) {
            uint32_t word = take_words(c, 2);
            c->outputs[i] = (course_output){way, word, .at_word = word + 1};
        } else if (is_tried_at_every_step(&j->outputs[i])
                   && !has_repeat(c, j->sections[SECTION_LOOP])) {
            return arena_printf(h->survey->arena,
                                "output \"%s\" needs the host at every step; raise its `every`",
                                j->outputs[i].spec.name);
        }
        if (admits_samples(h, &j->outputs[i], gathered)) {
            c->outputs[i].sample_word = take_words(c, 2);
            gathered++;
        } else if (j->outputs[i].over.every == 1 && !has_repeat(c, j->sections[SECTION_LOOP])) {
            return obstacle_of_samples(&j->outputs[i], h->survey->arena);
        }
    }
    return NULL;
}

static const char *chart(charter *h) {
    form_survey *s = h->survey;
    uint32_t stage_count = 0;
    for (const loop_stage *at = s->binding->loop; at < s->binding->loop + s->job->stage_count;
         at++) {
        stage_count += at->stage->section == SECTION_LOOP;
        for (uint32_t k = 0; at->stage->section == SECTION_LOOP && k < at->buffer_count; k++) {
            h->uses[at->buffers[k].buffer] |= at->buffers[k].use;
        }
    }
    if (stage_count > MOST_STAGES) {
        return arena_printf(s->arena, "the loop has %u stages, and one kernel steers at most %d",
                            stage_count, MOST_STAGES);
    }
    if (strstr(s->source->options, "-cl-denorms-are-zero")) {
        return "-cl-denorms-are-zero would change conditions and reductions; drop it";
    }
    const char *why = chart_list(h, s->job->sections[SECTION_LOOP]);
    if (why || (why = chart_outputs(h))) {
        return why;
    }
    list_device_stages(h, s->job->sections[SECTION_LOOP]);
    if (h->course->word_count > COURSE_MOST_WORDS) {
        return arena_printf(s->arena,
                            "the loop's vars and expressions hold %s numbers, and one kernel "
                            "steers with at most %s",
                            format_count(h->course->word_count).text,
                            format_count(COURSE_MOST_WORDS).text);
    }
    return s->largest ? obstacle_to_holding(s) : "no kernel of the loop could run without the host";
}

form_survey course_survey(const form_survey *s, form_kind kind) {
    const job *j = s->job;
    course *c = ARENA_NEW(s->arena, course);
    *c = (course){.stages = ARENA_ARRAY(s->arena, course_stage, j->stage_count),
                  .outputs = ARENA_ARRAY(s->arena, course_output, j->output_count),
                  .holder_words = ARENA_ARRAY(s->arena, uint32_t, j->buffer_count),
                  .word_count = WORD_VARS + j->var_count,
                  .total_bytes = builtin_total_bytes(REDUCE_SUM)};
    form_survey steered = *s;
    steered.course = c;
    steered.fused = ARENA_ARRAY(s->arena, const loop_stage *, j->stage_count);
    steered.fused_count = 0;
    steered.largest = NULL;
    c->obstacle =
        chart(&(charter){&steered, c, kind, ARENA_ARRAY(s->arena, uint32_t, j->buffer_count)});
    return steered;
}
