#include "fusion/form.h"

#include <string.h>

static const char *const names[FORM_COUNT] = {"plain", "local", "wrapper", "group", "item"};

const char *form_name(form_kind kind) {
    return names[kind];
}

bool form_from_name(const char *name, form_kind *out) {
    for (*out = FORM_LOCAL; *out < FORM_COUNT; (*out)++) {
        if (strcmp(name, names[*out]) == 0) {
            return true;
        }
    }
    return false;
}

void form_choose_local(const form_choice *choice, const job_stage *stage, launch_range *range) {
    for (uint32_t i = 0; choice != NULL && i < choice->count; i++) {
        const form_shape *f = &choice->forms[i];
        for (int axis = 0; f->kind == FORM_LOCAL && f->stage == stage->id && axis < 3; axis++) {
            range->local[axis] = f->local[axis];
            range->has_local = true;
        }
    }
}

static bool is_plain_series(const job_output *output) {
    return output->buffer != NO_INDEX && output->spec.every > 0 && output->at_count == 0
           && !output->when && output->spec.frame_bytes > 0 && output->how.op == REDUCE_NONE
           && view_is_contiguous(&output->how.kept);
}

bool form_gathers(const job *j, uint32_t output) {
    uint32_t before = 0;
    for (uint32_t i = 0; i < output; i++) {
        before += is_plain_series(&j->outputs[i]);
    }
    return before < FORM_MOST_GATHERED && is_plain_series(&j->outputs[output]);
}

bool form_passes_step(const bound_argument *argument) {
    const declared_argument *declared = argument->declared;
    if (declared->kind != DECLARED_VALUE || declared->is_struct || declared->type.lanes != 1) {
        return false;
    }
    const bound_field *field = &argument->fields[0];
    return expr_is_bare_step(field->given.value) && field->type != SCALAR_HALF
           && (!field->given.has_cast || field->given.cast == field->type);
}

bool form_range(const form_subject *subject, const job_stage *stage, launch_range *out) {
    const loop_stage *described = &subject->binding->loop[stage->id];
    *out = described->range;
    return described->has_range;
}
