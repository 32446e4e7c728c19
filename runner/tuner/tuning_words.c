/* What `plan` says of a job's tuning. */
#include "tuner/tuning.h"

#include "fusion/steering/course.h"

#include <stdio.h>

#define SPELT(number) #number
#define FIGURE(macro) SPELT(macro)

static const char *const verdict_words[] = {
    [TRIAL_POINTLESS] =
        ("a step takes over " FIGURE(TUNING_GROUP_MOST_LAUNCHES) " times as long as launching it"),
    [TRIAL_UNBUILT] = "the generated kernel did not build; --verbose shows why",
    [TRIAL_LOST] = "its trial crashed or hung",
    [TRIAL_DIFFERS] = "its bytes differed in the trial, through rounding or a race",
    [TRIAL_EQUAL] = "it was no faster",
};

static const char *const halt_words[] = {
    [HALT_NONE] = "the job is too short for trials to pay",
    [HALT_COMPLETE] = "no other form did better",
    [HALT_UNCHECKABLE] = "the kernels crashed or hung on disturbed data, so no form can be checked",
    [HALT_SLOW_START] = "loading and the first steps take too long for trials",
    [HALT_ENDS_EARLY] = "the job ended within its trial",
    [HALT_FAILS] = "the job failed in its trial",
    [HALT_NO_INPUT] = "trials need an input that an earlier job has yet to write",
    [HALT_NO_ROOM] = "trials hold the buffers beside the compiler; raise the budget's `build`",
    [HALT_UNFIT] = "the tuned kernels would not fit the budget",
};

unit_text tuning_step_words(uint64_t step_ps) {
    double us = (double)step_ps / 1e6;
    if (us >= 1e6) {
        return format_duration(step_ps / 1000);
    }
    unit_text words;
    snprintf(words.text, sizeof words.text, us < 0.01 ? "%.6f %s" : "%.4g %s",
             us < 1e3 ? us : us / 1e3, us < 1e3 ? "µs" : "ms");
    return words;
}

static void describe_opaque(const form_survey *s, const loop_stage *stage, text *out) {
    if (stage->launches && form_is_opaque(s, stage)) {
        text_printf(out, "%s is not specialised, since its integers might reach a real\n",
                    stage->stage->label);
    }
}

static void describe_course(const form_survey *s, text *out) {
    text_add(out, "the device computes the loop's conditions, and the host looks once a batch\n");
    for (uint32_t id = 0; id < s->job->stage_count; id++) {
        const job_stage *parent = s->job->stages[id]->parent;
        const char *why = s->course->stages[id].host_reason;
        if (why != NULL && (parent == NULL || s->course->stages[parent->id].host_reason == NULL)) {
            text_printf(out, "the device halts for the host where %s\n", why);
        }
    }
}

static void describe_choice(const tuning *t, const form_choice *choice, const form_survey *s,
                            text *out) {
    const job *j = s->job;
    for (uint32_t i = 0; i < choice->count; i++) {
        const form_shape *f = &choice->forms[i];
        const form_operations *form = form_of(f->kind);
        text_printf(out, "form %s runs (%s)", form_name(f->kind), form->purpose);
        if (!form->fuses) {
            text_printf(out, " in %s", j->stages[f->stage]->label);
        }
        for (uint32_t axis = 0; !form->generate && axis < j->stages[f->stage]->kernel.rank;
             axis++) {
            text_printf(out, "%s%u", axis == 0 ? ", with `local` " : "×", f->local[axis]);
        }
        text_add(out, "\n");
        if (f->is_steered) {
            describe_course(s, out);
        }
        for (uint32_t k = 0; form->generate && k < (form->fuses ? s->fused_count : 1); k++) {
            describe_opaque(s, form->fuses ? s->fused[k] : &s->binding->loop[f->stage], out);
        }
    }
    text_printf(out, "a step took %s in the trial, and %s with plain launches\n",
                tuning_step_words(choice->step_ps).text, tuning_step_words(t->plain_step_ps).text);
}

static bool is_chosen(const form_choice *choice, form_kind kind) {
    for (uint32_t i = 0; choice != NULL && i < choice->count; i++) {
        if (choice->forms[i].kind == kind) {
            return true;
        }
    }
    return false;
}

void tuning_describe(const tuning *t, const engine_job *what, text *out) {
    arena a = {0};
    form_survey survey = form_survey_of(forms_subject(what), &a);
    text declined = {.arena = &a};
    bool is_open = false;
    for (form_kind kind = FORM_PLAIN + 1; kind < FORM_COUNT; kind++) {
        const char *why = form_obstacle(&survey, kind);
        is_open |= why == NULL && (t->forced == FORM_PLAIN || t->forced == kind);
        if (why == NULL) {
            why = t->verdicts[kind] == TRIAL_DEPENDENT ? form_of(kind)->false_promise
                                                       : verdict_words[t->verdicts[kind]];
        }
        if (why != NULL && !is_chosen(what->forms, kind)) {
            text_printf(&declined, "form %s declined: %s\n", form_name(kind), why);
        }
    }
    if (what->forms != NULL) {
        const form_shape *first = &what->forms->forms[0];
        survey = first->is_steered ? course_survey(&survey, first->kind) : survey;
        describe_choice(t, what->forms, &survey, out);
    } else {
        tuning_halt halt =
            t->halt == HALT_NONE && t->forced != FORM_PLAIN ? HALT_COMPLETE : t->halt;
        halt = halt == HALT_NONE && t->trial_count > 0 ? HALT_COMPLETE : halt;
        text_printf(out, "plain launches run: %s",
                    is_open ? halt_words[halt] : "the loop allows no other form");
        if (is_open && halt == HALT_NO_ROOM && t->wanted_bytes > 0) {
            text_printf(out, " to %s or more", format_bytes_up(t->wanted_bytes).text);
        }
        text_add(out, "\n");
    }
    text_add(out, text_string(&declined));
    arena_free(&a);
}
