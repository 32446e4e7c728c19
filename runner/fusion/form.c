#include "fusion/form.h"

#include "bind/range.h"
#include "fusion/folding.h"

#include <string.h>

#define FORM_ROW(constant, name) [constant] = {#name, &form_##name},
static const struct {
    const char *name;
    const form_operations *operations;
} forms[FORM_COUNT] = {{"plain", NULL}, FORM_KINDS(FORM_ROW)};

const form_operations *form_of(form_kind kind) {
    return forms[kind].operations;
}

const char *form_name(form_kind kind) {
    return forms[kind].name;
}

bool form_from_name(const char *name, form_kind *out) {
    for (*out = FORM_PLAIN + 1; *out < FORM_COUNT; (*out)++) {
        if (strcmp(name, forms[*out].name) == 0) {
            return true;
        }
    }
    return false;
}

void form_choose_local(const form_choice *choice, const job_stage *stage, launch_range *range) {
    for (uint32_t i = 0; choice != NULL && i < choice->count; i++) {
        const form_shape *f = &choice->forms[i];
        for (int axis = 0; !form_of(f->kind)->generate && f->stage == stage->id && axis < 3;
             axis++) {
            range->local[axis] = f->local[axis];
            range->has_local = true;
        }
    }
}

static bool is_loop_kernel(const loop_stage *stage) {
    return stage->stage->kind == STAGE_KERNEL && stage->stage->section == SECTION_LOOP;
}

uint64_t form_stage_items(const loop_stage *stage) {
    return is_loop_kernel(stage) && stage->has_range ? range_item_count(&stage->range) : 0;
}

bool form_is_opaque(const form_survey *s, const loop_stage *stage) {
    bool by_expression = folding_goes_by_expression(s->source, s->device);
    return !folding_is_harmless_once(s->source, (kernel_list){&stage->stage->kernel.name, 1},
                                     by_expression ? FOLDING_BY_EXPRESSION : FOLDING_ANY_COMPILER);
}

static void take_program(form_survey *s, uint32_t program) {
    s->program = program;
    s->source = program_source_of(s->own_source, program);
    s->scan = program_source_scan(s->source);
    scan_clear_marks(s->scan);
}

form_survey form_survey_of(form_subject subject, arena *a) {
    form_survey s = {subject.job, subject.device, subject.binding, subject.source, .arena = a};
    const loop_stage *leading = NULL;
    s.fused = ARENA_ARRAY(a, const loop_stage *, s.job->stage_count);
    for (uint32_t id = 0; id < s.job->stage_count; id++) {
        const loop_stage *stage = &s.binding->loop[id];
        if (form_stage_items(stage) > (leading ? form_stage_items(leading) : 0)) {
            leading = stage;
        }
        if (stage->every_step) {
            s.fused[s.fused_count++] = stage;
            if (form_stage_items(stage) > (s.largest ? form_stage_items(s.largest) : 0)) {
                s.largest = stage;
            }
        }
    }
    leading = s.largest ? s.largest : leading;
    take_program(&s, leading ? leading->stage->kernel.program : 0);
    return s;
}

form_survey form_survey_for(const form_survey *s, const loop_stage *stage) {
    form_survey alone = *s;
    take_program(&alone, stage->stage->kernel.program);
    alone.fused_count = 0;
    return alone;
}

const char *form_obstacle(const form_survey *s, form_kind kind) {
    if (form_fuses(kind)) {
        return form_of(kind)->obstacle(s, NULL);
    }
    const char *first = NULL;
    for (uint32_t id = 0; id < s->job->stage_count; id++) {
        if (is_loop_kernel(&s->binding->loop[id])) {
            form_survey alone = form_survey_for(s, &s->binding->loop[id]);
            const char *why = form_of(kind)->obstacle(&alone, &s->binding->loop[id]);
            if (!why) {
                return NULL;
            }
            first = first ? first : why;
        }
    }
    return first ? first : "the loop has no kernel";
}

bool form_could_gather(const job_output *output) {
    return output->buffer != NO_INDEX && output->spec.every > 0 && output->at_count == 0
           && !output->when && output->spec.frame_bytes > 0 && output->how.op == REDUCE_NONE
           && output->how.points == NULL && output->over.op == REDUCE_NONE
           && view_is_contiguous(&output->how.kept);
}

bool form_gathers(form_kind kind, const job *j, uint32_t output) {
    uint32_t before = 0;
    for (uint32_t i = 0; i < output; i++) {
        before += form_could_gather(&j->outputs[i]);
    }
    return form_of(kind)->is_one_group && before < FORM_MOST_GATHERED
           && form_could_gather(&j->outputs[output])
           && j->buffers[j->outputs[output].buffer].image == IMAGE_NONE;
}

/* The one scalar of an argument that is given without a conversion; or NULL. */
static const bound_field *lone_scalar(const bound_argument *argument) {
    const declared_argument *declared = argument->declared;
    if (declared->kind != DECLARED_VALUE || declared->is_struct || declared->type.lanes != 1) {
        return NULL;
    }
    const bound_field *field = &argument->fields[0];
    return !field->given.has_cast || field->given.cast == field->type ? field : NULL;
}

bool form_passes_step(const bound_argument *argument) {
    const bound_field *field = lone_scalar(argument);
    return field && expr_is_bare_step(field->given.value) && field->type != SCALAR_HALF;
}

bool form_bakes(const bound_argument *argument, int64_t *value) {
    const bound_field *field = lone_scalar(argument);
    char stored[sizeof(int64_t)];
    error ignored;
    return field && argument->uses == 0 && !scalar_is_real(field->type)
           && !expr_is_swept(field->given.value)
           && expr_eval_scalar(field->given.value, NULL, field->type, stored, &ignored)
           && number_as_integer(scalar_load(field->type, stored), value) && *value != INT64_MIN;
}
