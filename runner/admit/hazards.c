#include "admit/hazards.h"

static void warn_once(prepared *p, const char *warning) {
    const job_sweep *sweep = p->workload->file->entries[p->entry].sweep;
    digest key = digest_add_string(
        digest_add_string((digest){0}, sweep != NULL ? sweep->name : p->name), warning);
    cache *c = &p->supervisor->cache;
    bool was_given = true;
    if (!cache_find_exact(c, key, &was_given, sizeof was_given)) {
        cache_keep_in_memory(c, key, &was_given, sizeof was_given);
        log_warning(p->supervisor->log, "%s: %s", p->subject, warning);
    }
}

static void heed_variable(prepared *p) {
    if (p->job->checkpoint != CHECKPOINT_OFF) {
        job *changed = ARENA_NEW(&p->arena, job);
        *changed = *p->job;
        changed->checkpoint = CHECKPOINT_OFF;
        p->what.job = p->job = changed;
    }
    warn_once(
        p, arena_printf(
               &p->arena,
               "the kernels may change \"%s\", a program-scope or static variable, which no "
               "checkpoint can hold. So none is taken: the job starts over if it is stopped, and "
               "cannot be extended. Keep it in a buffer, or declare it const",
               p->binding.variable));
}

static void heed_structs(prepared *p, const bound_kernel *kernel) {
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        error doubt;
        if (argument->declared->layout[0] != '\0'
            && !bound_argument_try_constants(argument, true, &doubt)) {
            warn_once(p, arena_printf(&p->arena, "%s: argument \"%s\": %s%s", doubt.place,
                                      argument->declared->name, doubt.message,
                                      argument->declared->may_hold_union
                                          ? ", unless it is part of a union"
                                          : ""));
        }
    }
}

void hazards_heed(prepared *p) {
    if (p->binding.variable != NULL) {
        heed_variable(p);
    }
    const loop_stage *unrepeatable = NULL;
    for (uint32_t id = 0; id < p->job->stage_count; id++) {
        const loop_stage *stage = &p->binding.loop[id];
        if (!stage->launches) {
            continue;
        }
        heed_structs(p, &p->binding.kernels[id]);
        if (unrepeatable == NULL && bound_kernel_is_unrepeatable(&p->binding.kernels[id], stage)) {
            unrepeatable = stage;
        }
    }
    if (unrepeatable != NULL) {
        warn_once(p,
                  arena_printf(
                      &p->arena,
                      "%s uses `%s` in a way that depends on which work-item comes first, so two "
                      "runs, or a resumed one, may give different bytes",
                      unrepeatable->stage->label,
                      p->binding.kernels[unrepeatable->stage->id].ordered_atomic));
    }
}
