/* Why a stage, or a whole loop, cannot take a form, in words that say what would allow it. */
#include "fusion/form.h"

#include "base/checked.h"

#include <string.h>

/* Every device takes 1024 bytes of arguments; the step and the frames need some of them. */
#define MOST_FUSED_ARGUMENT_BYTES 768
#define MOST_FUSED_STAGES 32
#define POINTER_BYTES 8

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

static const char *source_obstacle(const source_scan *scan, const job_stage *stage, arena *a) {
    static const char *const meanings[TRAIT_COUNT] = {
        [TRAIT_GROUP] = "which ties it to its work-groups",
        [TRAIT_SHARING] = "so the order of its work-items may matter",
        [TRAIT_PRINTING] = "whose lines would change their order",
        [TRAIT_HIDDEN] = "which may hide anything",
    };
    reach_words found = scan_kernel(scan, stage->kernel.name);
    for (trait t = 0; t < TRAIT_COUNT; t++) {
        if (meanings[t] && found.words[t]) {
            return arena_printf(a, "%s uses `%s`, %s", stage->label, found.words[t], meanings[t]);
        }
    }
    return NULL;
}

static uint32_t argument_count(const bound_kernel *kernel) {
    return kernel->signature ? kernel->signature->facts.argument_count : 0;
}

static bool is_pointer(const bound_argument *argument) {
    return argument->declared->kind == DECLARED_POINTER;
}

/* Reading one buffer through two pointers is harmless. */
static uint32_t buffer_passed_twice(const bound_kernel *kernel) {
    for (uint32_t i = 0; i < argument_count(kernel); i++) {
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

/* Generated kernels count items in `int`. */
static bool fits_int(const launch_range *range) {
    for (int axis = 0; axis < 3; axis++) {
        if (capped_add(range->global[axis], range->offset[axis]) > INT32_MAX / 2) {
            return false;
        }
    }
    return true;
}

const char *form_stage_obstacle(const form_subject *subject, const source_scan *scan,
                                const job_stage *stage, form_kind kind, arena *a) {
    const char *why = options_obstacle(subject->source->options, a);
    if (why || (why = source_obstacle(scan, stage, a))) {
        return why;
    }
    launch_range range;
    if (!form_range(subject, stage, &range)) {
        return arena_printf(a, "%s has a range that changes or is empty", stage->label);
    }
    uint32_t twice = buffer_passed_twice(&subject->binding->kernels[stage->id]);
    if (twice != NO_INDEX) {
        return arena_printf(a, "%s is passed buffer \"%s\" twice", stage->label,
                            subject->job->buffers[twice].name);
    }
    if (kind == FORM_LOCAL) {
        return stage->kernel.local[0]
                   ? arena_printf(a, "%s sets its own `local`; leave it out", stage->label)
                   : NULL;
    }
    if (!scan_function(scan, stage->kernel.name)) {
        return arena_printf(a, "macros or #if hide where kernel %s begins and ends",
                            stage->kernel.name);
    }
    return fits_int(&range) ? NULL : arena_printf(a, "%s has too long a range", stage->label);
}

/* The whole loop ----------------------------------------------------------------------------- */

typedef struct {
    const char *type_name; /* of the first pointer that it is passed as */
    bool seen, constant, changed, retyped;
} buffer_use;

typedef struct {
    const form_subject *subject;
    const source_scan *scan;
    form_kind kind;
    arena *arena;
    buffer_use *uses;
    const job_stage *first_kernel;
    const job_stage *unmarked; /* the first without `independent` */
    uint32_t stage_count, scratch_count;
    uint64_t argument_bytes;
} loop_survey;

static buffer_use *note_buffer(loop_survey *s, uint32_t buffer, bool changed) {
    buffer_use *use = &s->uses[buffer];
    if (!use->seen) {
        s->argument_bytes += POINTER_BYTES;
        s->scratch_count += s->subject->job->buffers[buffer].start == START_SCRATCH;
    }
    use->seen = true;
    use->changed |= changed;
    return use;
}

static void note_pointer(loop_survey *s, const bound_argument *argument) {
    const declared_argument *declared = argument->declared;
    bool constant = declared->space == SPACE_CONSTANT;
    buffer_use *use = note_buffer(s, argument->buffer, !constant && !declared->is_const);
    const char *type = declared->is_struct ? "struct" : scalar_name(declared->type.scalar);
    use->constant |= constant;
    use->retyped |= use->type_name && strcmp(use->type_name, type) != 0;
    use->type_name = type;
}

static const char *argument_obstacle(loop_survey *s, const job_stage *stage,
                                     const bound_argument *argument) {
    if (is_pointer(argument)) {
        note_pointer(s, argument);
        return NULL;
    }
    s->argument_bytes += max_u64(argument->declared->size_bytes, POINTER_BYTES);
    if (argument->uses & EXPR_USES_BUFFER) {
        return arena_printf(s->arena, "argument %s of %s reads a buffer; pass the buffer itself",
                            argument->declared->name, stage->label);
    }
    if ((argument->uses & EXPR_USES_STEP) && !form_passes_step(argument)) {
        return arena_printf(s->arena,
                            "argument %s of %s is computed from `step`; pass `step` itself, and "
                            "compute in the kernel",
                            argument->declared->name, stage->label);
    }
    return NULL;
}

static const char *range_obstacle(const loop_survey *s, const job_stage *stage) {
    launch_range first, own;
    bool same = form_range(s->subject, s->first_kernel, &first)
                && form_range(s->subject, stage, &own)
                && memcmp(first.global, own.global, sizeof own.global) == 0
                && memcmp(first.offset, own.offset, sizeof own.offset) == 0;
    return same ? NULL
                : arena_printf(s->arena, "%s has another range than %s", stage->label,
                               s->first_kernel->label);
}

static const char *kernel_obstacle(loop_survey *s, const job_stage *stage) {
    const bound_kernel *kernel = &s->subject->binding->kernels[stage->id];
    const char *why = form_stage_obstacle(s->subject, s->scan, stage, FORM_WRAPPER, s->arena);
    s->first_kernel = s->first_kernel ? s->first_kernel : stage;
    if (!why && kernel->has_loop && device_most_loop_turns(s->subject->device) > 0) {
        why = arena_printf(s->arena, "%s has a loop, and this driver cuts long loops short",
                           stage->label);
    }
    for (uint32_t i = 0; !why && i < argument_count(kernel); i++) {
        why = argument_obstacle(s, stage, &kernel->arguments[i]);
    }
    if (!why && s->kind == FORM_ITEM && !stage->kernel.independent && !s->unmarked) {
        s->unmarked = stage;
    }
    return why || s->kind != FORM_ITEM ? why : range_obstacle(s, stage);
}

static const char *host_hint(stage_kind kind) {
    switch (kind) {
    case STAGE_COPY: return "; a `swap` would do";
    case STAGE_FILL: return "; let a kernel write the values";
    case STAGE_SET: return "; let the kernel compute the value from `step`";
    case STAGE_REPEAT: return "; write a short one out, stage by stage";
    case STAGE_READ: return "";
    default: return "; with `every`, the steps between could be fused";
    }
}

static const char *fused_stage_obstacle(loop_survey *s, const job_stage *stage) {
    if (stage->when) {
        return arena_printf(
            s->arena, "%s has a `when` for every step; add `every`, or use it alone", stage->label);
    }
    if (stage->kind == STAGE_KERNEL) {
        return kernel_obstacle(s, stage);
    }
    if (stage->kind == STAGE_SWAP) {
        for (uint32_t i = 0; i < stage->swap.count; i++) {
            note_buffer(s, stage->swap.items[i], true);
        }
        return NULL;
    }
    if (stage->kind == STAGE_COPY && s->kind == FORM_GROUP) {
        note_buffer(s, stage->copy.from, false);
        note_buffer(s, stage->copy.to, true);
        return NULL;
    }
    return arena_printf(s->arena, "%s needs the host at every step%s", stage->label,
                        host_hint(stage->kind));
}

static const char *buffers_obstacle(const loop_survey *s) {
    const job *j = s->subject->job;
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        if (s->uses[i].constant && s->uses[i].changed) {
            return arena_printf(s->arena,
                                "buffer \"%s\" changes, but is passed as `constant`; declare it "
                                "`global const`",
                                j->buffers[i].name);
        }
        if (s->uses[i].retyped && s->kind == FORM_ITEM) {
            return arena_printf(s->arena, "buffer \"%s\" is passed as two types",
                                j->buffers[i].name);
        }
    }
    return s->scratch_count > 1 ? "its scratch buffers may share memory; drop `scratch`" : NULL;
}

static const char *outputs_obstacle(const loop_survey *s) {
    const job *j = s->subject->job;
    for (uint32_t i = 0; i < j->output_count; i++) {
        const job_output *output = &j->outputs[i];
        bool always = output->spec.every == 1
                      || (output->when && output->spec.every == 0 && output->at_count == 0);
        if (always && !(s->kind == FORM_GROUP && form_gathers(j, i))) {
            return arena_printf(s->arena,
                                "output \"%s\" needs the host at every step; raise its `every`",
                                output->spec.name);
        }
    }
    return NULL;
}

static const char *loop_obstacle(loop_survey *s) {
    const stage_list *loop = &s->subject->job->sections[SECTION_LOOP];
    const char *why = NULL;
    for (uint32_t i = 0; !why && i < loop->count; i++) {
        if (form_fuses_stage(&loop->stages[i])) {
            s->stage_count++;
            why = fused_stage_obstacle(s, &loop->stages[i]);
        }
    }
    if (why || !s->first_kernel) {
        return why ? why : "no kernel runs at every step";
    }
    if (s->stage_count > MOST_FUSED_STAGES || s->argument_bytes > MOST_FUSED_ARGUMENT_BYTES) {
        return "the loop has more stages or arguments than one kernel can hold";
    }
    if ((why = buffers_obstacle(s)) || (why = outputs_obstacle(s)) || !s->unmarked) {
        return why;
    }
    /* This comes last, so that nobody is asked for a promise that would not be enough. */
    return arena_printf(s->arena,
                        "%s is not marked; if no work-item touches an element that another "
                        "writes, add `independent: true`",
                        s->unmarked->label);
}

const char *form_obstacle(const form_subject *subject, const source_scan *scan, form_kind kind,
                          arena *a) {
    const job *j = subject->job;
    if (form_fuses(kind)) {
        loop_survey s = {subject, scan, kind, a,
                         .uses = ARENA_ARRAY(a, buffer_use, j->buffer_count)};
        return loop_obstacle(&s);
    }
    const char *first = NULL;
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (j->stages[id]->section == SECTION_LOOP && j->stages[id]->kind == STAGE_KERNEL) {
            const char *why = form_stage_obstacle(subject, scan, j->stages[id], kind, a);
            if (!why) {
                return NULL;
            }
            first = first ? first : why;
        }
    }
    return first ? first : "the loop has no kernel";
}
