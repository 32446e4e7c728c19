#include "engine/launcher.h"

#include "bind/range.h"

#include <string.h>

static bool set_samplers(const launcher *l, device *d, error *err) {
    for (uint32_t i = 0; i < l->bound->signature->facts.argument_count; i++) {
        const bound_argument *argument = &l->bound->arguments[i];
        if (argument->declared->kind == DECLARED_SAMPLER
            && !device_set_sampler(d, l->kernel, i, argument->sampler, err)) {
            return false;
        }
    }
    return true;
}

bool launchers_open(const engine_job *what, device *d, arena *a, launcher **out, error *err) {
    const job *j = what->job;
    launcher *launchers = *out = ARENA_ARRAY(a, launcher, j->stage_count);
    device_program **programs = ARENA_ARRAY(a, device_program *, j->program_count + 1);
    for (uint32_t id = 0; id < j->stage_count; id++) {
        const job_stage *stage = j->stages[id];
        if (!what->binding->loop[id].launches) {
            continue;
        }
        const bound_kernel *bound = &what->binding->kernels[id];
        launchers[id] = (launcher){
            .stage = stage,
            .bound = bound,
            .pointers = ARENA_ARRAY(a, device_memory *, bound->signature->facts.argument_count),
            .described = &what->binding->loop[id],
        };
        const program_source *source = program_source_of(what->source, stage->kernel.program);
        device_program **program = &programs[stage->kernel.program];
        /* The builder has shown the compiler's warnings already. */
        if ((*program == NULL && !program_source_build(source, d, NULL, program, err))
            || !device_kernel_create(d, *program, stage->kernel.name, &launchers[id].kernel, err)
            || !set_samplers(&launchers[id], d, err)) {
            return false;
        }
    }
    return true;
}

static bool set_argument(launcher *l, uint32_t index, device_memory *const *memory,
                         const expr_scope *scope, error *err) {
    const bound_argument *argument = &l->bound->arguments[index];
    if (argument->buffer == NO_INDEX) {
        return (l->primed && argument->uses == 0)
               || bound_argument_set(argument, scope, l->kernel, index, err);
    }
    if (l->pointers[index] == memory[argument->buffer]) {
        return true;
    }
    l->pointers[index] = memory[argument->buffer];
    return device_set_memory(l->kernel, index, l->pointers[index], err);
}

static bool check_variant(launcher *l, error *err) {
    variant_traits traits = variant_traits_of(&l->range);
    if (l->guard == NULL || range_is_empty(&l->range)
        || memcmp(&traits, &l->allowed, sizeof traits) == 0) {
        return true;
    }
    bool is_compiled = variant_guard_check(l->guard, l->stage, &l->range, err);
    l->allowed = is_compiled ? traits : l->allowed;
    return is_compiled;
}

bool launcher_launch(launcher *l, device *d, device_memory *const *memory, const expr_scope *scope,
                     error *err) {
    if (l->wrapped != NULL) {
        wrapped_order order = {.memory = memory, .scope = scope, .steps = 1};
        return wrapped_launch(l->wrapped, d, &order, err);
    }
    if (!l->primed || !l->described->has_range) {
        l->range = l->described->range;
        if (!l->described->has_range
            && !range_evaluate(l->stage, l->bound, device_facts_of(d), scope, &l->range, err)) {
            return false;
        }
        form_choose_local(l->choice, l->stage, &l->range);
        if (!check_variant(l, err)) {
            return false;
        }
    }
    if (range_is_empty(&l->range)) {
        return true;
    }
    if (!bound_kernel_check_local(l->bound, scope, err)) {
        return false;
    }
    for (uint32_t i = 0; i < l->bound->signature->facts.argument_count; i++) {
        if (!set_argument(l, i, memory, scope, err)) {
            return false;
        }
    }
    l->primed = true;
    return device_launch(d, l->kernel, &l->range, err);
}
