/* All in a job that its candidates, or the kernels generated for them, depend on. */
#include "fusion/steering/course.h"
#include "fusion/teams.h"

#define ADD_WORDS(key, ...)                                                                        \
    digest_add((key), (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static digest add_kernel(digest key, const job_kernel *given, const bound_kernel *kernel) {
    key = digest_add_u64(digest_add_string(key, given->name), given->program);
    key = ADD_WORDS(key, given->independent, given->has_halo, given->halo, given->local[0] != NULL);
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        int64_t value = 0;
        bool baked = form_bakes(argument, &value);
        key = ADD_WORDS(key, argument->buffer, argument->uses, form_passes_step(argument), baked,
                        baked ? (uint64_t)value : team_argument_bytes(argument));
    }
    return key;
}

static digest add_stage(digest key, const loop_stage *s, const bound_kernel *kernel) {
    key = ADD_WORDS(key, s->stage->id, s->stage->kind, s->stage->every, s->stage->when != NULL,
                    s->every_step);
    key = digest_add(key, s->buffers, s->buffer_count * sizeof *s->buffers);
    if (s->has_range) {
        launch_range r = s->range;
        key = ADD_WORDS(key, r.rank, r.global[0], r.global[1], r.global[2], r.local[0], r.local[1],
                        r.local[2], r.offset[0], r.offset[1], r.offset[2]);
    }
    return s->stage->kind == STAGE_KERNEL ? add_kernel(key, &s->stage->kernel, kernel) : key;
}

digest form_key(form_subject subject) {
    const job *j = subject.job;
    digest key = subject.source->build_key;
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (j->stages[id]->section == SECTION_LOOP) {
            key = add_stage(key, &subject.binding->loop[id], &subject.binding->kernels[id]);
        }
    }
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        const job_buffer *buffer = &j->buffers[i];
        key = ADD_WORDS(key, buffer->bytes, buffer->type.scalar, buffer->start == START_SCRATCH,
                        buffer->image);
    }
    for (uint32_t i = 0; i < j->output_count; i++) {
        const job_output *output = &j->outputs[i];
        if (output->over.op != REDUCE_NONE) {
            key = ADD_WORDS(key, i, output->buffer, output->over.op, output->over.every);
        }
        if (output->spec.framed) {
            key = ADD_WORDS(key, i, output->buffer, output->spec.every, output->spec.frame_bytes,
                            output->when != NULL, output->at_count > 0, form_could_gather(output),
                            (uint64_t)output->how.kept.offset);
        }
    }
    return course_may_help(j, subject.binding->loop) ? course_add_key(key, subject) : key;
}
