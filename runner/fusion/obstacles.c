#include "fusion/obstacles.h"

#include "base/checked.h"
#include "base/units.h"
#include "fusion/folding.h"
#include "fusion/teams.h"

#include <string.h>

/* Every device takes 1024 bytes of arguments; the step and the frames need some of them. */
#define MOST_FUSED_ARGUMENT_BYTES 768
#define MOST_FUSED_STAGES 32
#define POINTER_BYTES 8
/* Generated kernels count items in `int`. */
#define MOST_AXIS_ITEMS (INT32_MAX / 2)

/* One stage ---------------------------------------------------------------------------------- */

static const char *options_obstacle(const char *options, arena *a) {
    static const char *const relaxing[] = {"-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations",
                                           "-cl-finite-math-only",  "-cl-mad-enable",
                                           "-cl-no-signed-zeros",   "-ffast-math"};
    for (size_t i = 0; i < COUNT_OF(relaxing); i++) {
        if (strstr(options, relaxing[i])) {
            return arena_printf(a, "%s lets results depend on how the code is arranged; drop it",
                                relaxing[i]);
        }
    }
    return NULL;
}

static const char *source_obstacle(const source_scan *scan, const job_stage *stage,
                                   bool keeps_group, arena *a) {
    static const char *const meanings[TRAIT_COUNT] = {
        [TRAIT_GROUP] = "which ties it to its work-groups",
        [TRAIT_SHARING] = "so the order of its work-items may matter",
        [TRAIT_PRINTING] = "whose lines would change their order",
        [TRAIT_HIDDEN] = "which may hide anything",
    };
    reach_words found = scan_kernel(scan, stage->kernel.name);
    for (trait t = 0; t < TRAIT_COUNT; t++) {
        if (meanings[t] && found.words[t] && !(keeps_group && t == TRAIT_GROUP)) {
            return arena_printf(a, "%s uses `%s`, %s", stage->label, found.words[t], meanings[t]);
        }
    }
    return NULL;
}

static bool is_pointer(const bound_argument *argument) {
    return argument->declared->kind == DECLARED_POINTER;
}

/* Reading one buffer through two pointers is harmless. */
static uint32_t buffer_passed_twice(const bound_kernel *kernel) {
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        for (uint32_t k = 0; k < i; k++) {
            const bound_argument *one = &kernel->arguments[i], *other = &kernel->arguments[k];
            if (is_pointer(one) && is_pointer(other) && one->buffer == other->buffer
                && !(one->declared->is_const && other->declared->is_const)) {
                return one->buffer;
            }
        }
    }
    return NO_INDEX;
}

/* With `keeps_group`, its items stay work-items of one group. */
static const char *obstacle_to_regrouping(const form_survey *s, const loop_stage *stage,
                                          bool keeps_group) {
    const char *why = options_obstacle(s->source->options, s->arena), *label = stage->stage->label;
    if (why || (why = source_obstacle(s->scan, stage->stage, keeps_group, s->arena))) {
        return why;
    }
    if (!stage->has_range) {
        return arena_printf(s->arena, "%s has a range that changes or is empty", label);
    }
    uint32_t twice = buffer_passed_twice(&s->binding->kernels[stage->stage->id]);
    return twice == NO_INDEX ? NULL
                             : arena_printf(s->arena, "%s is passed buffer \"%s\" twice", label,
                                            s->job->buffers[twice].name);
}

static folding_risk risk_of(const form_survey *s, const loop_stage *stage) {
    return form_is_opaque(s, stage) ? folding_risk_of(s->source, stage->stage->kernel.name)
                                    : (folding_risk){0};
}

const char *obstacle_to_resizing(const form_survey *s, const loop_stage *stage) {
    const char *why = obstacle_to_regrouping(s, stage, false);
    return why || !risk_of(s, stage).has_reals
               ? why
               : arena_printf(
                   s->arena,
                   "an item's place might reach a real in %s, which could then round otherwise",
                   stage->stage->label);
}

const char *obstacle_of_images(const form_survey *s, const loop_stage *stage) {
    for (uint32_t i = 0; i < stage->buffer_count; i++) {
        const job_buffer *buffer = &s->job->buffers[stage->buffers[i].buffer];
        if (buffer->image != IMAGE_NONE) {
            return arena_printf(s->arena,
                                "%s uses the image \"%s\", and generated kernels take only plain "
                                "buffers",
                                stage->stage->label, buffer->name);
        }
    }
    const kernel_signature *kernel = s->binding->kernels[stage->stage->id].signature;
    for (uint32_t i = 0; kernel && i < kernel->facts.argument_count; i++) {
        if (kernel->arguments[i].kind == DECLARED_SAMPLER) {
            return arena_printf(s->arena, "%s takes a sampler", stage->stage->label);
        }
    }
    return NULL;
}

static const char *call_obstacle(const form_survey *s, const loop_stage *stage, bool as_team) {
    const char *why = obstacle_of_images(s, stage), *name = stage->stage->kernel.name;
    why = why ? why : obstacle_to_regrouping(s, stage, as_team);
    if (!why && !scan_function(s->scan, name)) {
        why = arena_printf(s->arena, "macros or #if hide where kernel %s begins and ends", name);
    }
    folding_risk risk = why || as_team ? (folding_risk){0} : risk_of(s, stage);
    if (risk.has_reals && risk.takes_low_bits) {
        why = arena_printf(
            s->arena,
            "%s takes low bits, as in `i & 1`, which might reach a real and change its rounding",
            stage->stage->label);
    }
    for (int axis = 0; !why && axis < 3; axis++) {
        if (capped_add(stage->range.global[axis], stage->range.offset[axis]) > MOST_AXIS_ITEMS) {
            why = arena_printf(s->arena, "%s has a range that goes past %s along an axis",
                               stage->stage->label, format_count(MOST_AXIS_ITEMS).text);
        }
    }
    return why || !as_team ? why : obstacle_to_team(s, stage);
}

const char *obstacle_to_calling(const form_survey *s, const loop_stage *stage) {
    return call_obstacle(s, stage, false);
}

/* The whole loop ----------------------------------------------------------------------------- */

static const char *values_obstacle(const form_survey *s, const loop_stage *stage) {
    const bound_kernel *kernel = &s->binding->kernels[stage->stage->id];
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        if (argument->uses & EXPR_USES_BUFFER) {
            return arena_printf(s->arena,
                                "argument %s of %s reads a buffer; pass the buffer itself",
                                argument->declared->name, stage->stage->label);
        }
        if ((argument->uses & EXPR_USES_STEP) && !form_passes_step(argument)) {
            return arena_printf(
                s->arena,
                "argument %s of %s is computed from `step`; pass `step` itself, and "
                "compute in the kernel",
                argument->declared->name, stage->stage->label);
        }
    }
    return NULL;
}

const char *obstacle_to_joining(const form_survey *s, const loop_stage *stage, bool as_team,
                                const uint32_t *uses) {
    const bound_kernel *kernel = &s->binding->kernels[stage->stage->id];
    if (stage->stage->kernel.program != s->program) {
        return arena_printf(s->arena,
                            "%s is compiled apart from the loop's largest kernel; put both in one "
                            "program",
                            stage->stage->label);
    }
    const char *why = call_obstacle(s, stage, as_team);
    if (!why && kernel->has_loop && device_most_loop_turns(s->device) > 0) {
        why =
            arena_printf(s->arena, "%s has a loop, and this driver cuts loops short after %s turns",
                         stage->stage->label, format_count(device_most_loop_turns(s->device)).text);
    }
    for (uint32_t i = 0; !why && i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        if (is_pointer(argument) && argument->declared->space == SPACE_CONSTANT
            && (uses[argument->buffer] & (BUFFER_WRITTEN | BUFFER_SWAPPED))) {
            why = arena_printf(s->arena,
                               "buffer \"%s\" changes, but is passed as `constant`; declare it "
                               "`global const`",
                               s->job->buffers[argument->buffer].name);
        }
    }
    return why;
}

/* By buffer: what the fused stages do with it. */
static uint32_t *uses_of(const form_survey *s) {
    uint32_t *uses = ARENA_ARRAY(s->arena, uint32_t, s->job->buffer_count);
    for (uint32_t i = 0; i < s->fused_count; i++) {
        for (uint32_t k = 0; k < s->fused[i]->buffer_count; k++) {
            uses[s->fused[i]->buffers[k].buffer] |= s->fused[i]->buffers[k].use;
        }
    }
    return uses;
}

const char *obstacle_to_holding(const form_survey *s) {
    uint32_t *uses = uses_of(s), scratch_count = 0;
    uint64_t argument_bytes = 0;
    for (uint32_t i = 0; i < s->job->buffer_count; i++) {
        argument_bytes += uses[i] != 0 ? POINTER_BYTES : 0;
        scratch_count += uses[i] != 0 && s->job->buffers[i].start == START_SCRATCH;
    }
    for (uint32_t n = 0; n < s->fused_count; n++) {
        const bound_kernel *kernel = &s->binding->kernels[s->fused[n]->stage->id];
        for (uint32_t i = 0; kernel->signature && i < kernel->signature->facts.argument_count;
             i++) {
            if (!is_pointer(&kernel->arguments[i])) {
                argument_bytes += max_u64(kernel->arguments[i].declared->size_bytes, POINTER_BYTES);
            }
        }
    }
    if (argument_bytes > MOST_FUSED_ARGUMENT_BYTES) {
        return arena_printf(s->arena,
                            "the loop's arguments take %" PRIu64
                            " bytes, and one kernel holds at most %d",
                            argument_bytes, MOST_FUSED_ARGUMENT_BYTES);
    }
    return scratch_count > 1 ? "its scratch buffers may share memory; drop `scratch`" : NULL;
}

static const char *host_obstacle(const job_stage *stage, form_kind kind, arena *a) {
    static const char *const hints[STAGE_KIND_COUNT] = {
        [STAGE_COPY] = "; a `swap` would do",
        [STAGE_FILL] = "; let a kernel write the values",
        [STAGE_SET] = "; let the kernel compute the value from `step`",
        [STAGE_REPEAT] = "; write a short one out, stage by stage",
        [STAGE_READ] = "",
    };
    if (stage->when) {
        return arena_printf(a, "%s has a `when` for every step; add `every`, or use it alone",
                            stage->label);
    }
    if (stage->kind == STAGE_KERNEL || stage->kind == STAGE_SWAP
        || (stage->kind == STAGE_COPY && form_of(kind)->is_one_group)) {
        return NULL;
    }
    return arena_printf(a, "%s needs the host at every step%s", stage->label,
                        hints[stage->kind] ? hints[stage->kind]
                                           : "; with `every`, the steps between could be fused");
}

const char *obstacle_of_samples(const job_output *output, arena *a) {
    return arena_printf(
        a, "output \"%s\" takes a sample at every step; raise the `every` of its `over`",
        output->spec.name);
}

static const char *outputs_obstacle(const form_survey *s, form_kind kind) {
    const job *j = s->job;
    for (uint32_t i = 0; i < j->output_count; i++) {
        const job_output *output = &j->outputs[i];
        if (output->over.every == 1) {
            return obstacle_of_samples(output, s->arena);
        }
        bool always = output->spec.every == 1
                      || (output->when && output->spec.every == 0 && output->at_count == 0);
        if (always && !form_gathers(kind, j, i)) {
            if (form_of(kind)->is_one_group && form_could_gather(output)
                && j->buffers[output->buffer].image == IMAGE_NONE) {
                return arena_printf(s->arena,
                                    "output \"%s\" is past the %d whose frames a launch can copy; "
                                    "raise its `every`",
                                    output->spec.name, FORM_MOST_GATHERED);
            }
            return arena_printf(s->arena,
                                "output \"%s\" needs the host at every step; raise its `every`",
                                output->spec.name);
        }
    }
    return NULL;
}

const char *obstacle_to_fusing(const form_survey *s, form_kind kind) {
    const uint32_t *uses = uses_of(s);
    const char *why = NULL;
    for (uint32_t i = 0; i < s->fused_count; i++) {
        const loop_stage *stage = s->fused[i];
        why = obstacle_of_images(s, stage);
        why = why ? why : host_obstacle(stage->stage, kind, s->arena);
        if (!why && stage->launches) {
            bool as_team = form_of(kind)->is_one_group && stage_is_team(s, stage);
            why = obstacle_to_joining(s, stage, as_team, uses);
            why = why ? why : values_obstacle(s, stage);
        }
        if (why) {
            return why;
        }
    }
    if (!s->largest) {
        return "no kernel runs at every step";
    }
    if (s->fused_count > MOST_FUSED_STAGES) {
        return arena_printf(s->arena,
                            "%u stages run at every step, and one kernel holds at most %d",
                            s->fused_count, MOST_FUSED_STAGES);
    }
    why = obstacle_to_holding(s);
    return why ? why : outputs_obstacle(s, kind);
}
