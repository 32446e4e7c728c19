/* All in a job that its candidates, or the kernels generated for them, depend on. */
#include "tuner/tuning.h"

#include "fusion/wrapper.h"

#define ADD_WORDS(key, ...)                                                                        \
    digest_add((key), (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static digest add_kernel(digest key, const form_subject *subject, const job_stage *stage) {
    const bound_kernel *kernel = &subject->binding->kernels[stage->id];
    launch_range r = {0};
    if (form_range(subject, stage, &r)) {
        key = ADD_WORDS(key, r.rank, r.global[0], r.global[1], r.global[2], r.local[0], r.local[1],
                        r.local[2], r.offset[0], r.offset[1], r.offset[2]);
    }
    key = digest_add_string(key, stage->kernel.name);
    key = ADD_WORDS(key, stage->kernel.independent, stage->kernel.local[0] != NULL);
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        int64_t value = 0;
        bool baked = wrapper_bakes(argument, &value);
        key = ADD_WORDS(key, argument->buffer, argument->uses, form_passes_step(argument), baked,
                        baked ? (uint64_t)value : 0);
    }
    return key;
}

static digest add_stage(digest key, const form_subject *subject, const job_stage *stage) {
    key = ADD_WORDS(key, stage->id, stage->kind, stage->every, stage->when != NULL,
                    stage->parent != NULL);
    const loop_stage *s = &subject->binding->loop[stage->id];
    key = digest_add(key, s->buffers, s->buffer_count * sizeof *s->buffers);
    key = digest_add(key, s->vars_read.items, s->vars_read.count * sizeof(uint32_t));
    key = digest_add(key, s->vars_written.items, s->vars_written.count * sizeof(uint32_t));
    return s->launches ? add_kernel(key, subject, stage) : key;
}

digest tuning_key(const engine_job *what, form_kind forced) {
    const job *j = what->job;
    form_subject subject = forms_subject(what);
    digest key = digest_add_u64(what->source->build_key, forced);
    for (uint32_t id = 0; id < j->stage_count; id++) {
        key =
            j->stages[id]->section == SECTION_LOOP ? add_stage(key, &subject, j->stages[id]) : key;
    }
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        const job_buffer *buffer = &j->buffers[i];
        key = ADD_WORDS(key, buffer->bytes, buffer->type.scalar, buffer->start == START_SCRATCH);
    }
    for (uint32_t i = 0; i < j->output_count; i++) {
        const job_output *output = &j->outputs[i];
        if (output->spec.framed) {
            key = ADD_WORDS(key, i, output->buffer, output->spec.every, output->spec.frame_bytes,
                            output->when != NULL, output->at_count > 0, form_gathers(j, i),
                            (uint64_t)output->how.kept.offset);
        }
    }
    return key;
}
