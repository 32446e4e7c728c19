#include "job/stage_parts.h"

static void visit_expressions(const part_visitor *v, const expr *const *list, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (list[i] != NULL) {
            v->expression(v->context, list[i]);
        }
    }
}

static void visit_buffers(const part_visitor *v, const uint32_t *list, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (list[i] != NO_INDEX) {
            v->buffer(v->context, list[i]);
        }
    }
}

static void visit_kernel(const part_visitor *v, const job_kernel *kernel) {
    visit_expressions(v, kernel->global, kernel->rank);
    visit_expressions(v, kernel->local, kernel->rank);
    visit_expressions(v, kernel->offset, kernel->rank);
    for (uint32_t i = 0; i < kernel->argument_count; i++) {
        const job_argument *argument = &kernel->arguments[i];
        visit_buffers(v, &argument->buffer, 1);
        for (uint32_t k = 0; k < argument->scalar_count; k++) {
            visit_expressions(v, &argument->scalars[k].value, 1);
        }
    }
}

void stage_visit_parts(const job *j, const job_stage *stage, const part_visitor *v) {
    visit_expressions(v, &stage->when, 1);
    switch (stage->kind) {
    case STAGE_KERNEL: visit_kernel(v, &stage->kernel); break;
    case STAGE_SWAP: visit_buffers(v, stage->swap.items, stage->swap.count); break;
    case STAGE_COPY: visit_buffers(v, (uint32_t[]){stage->copy.from, stage->copy.to}, 2); break;
    case STAGE_FILL:
        visit_buffers(v, &stage->fill.buffer, 1);
        visit_expressions(v, stage->fill.values, j->buffers[stage->fill.buffer].type.lanes);
        break;
    case STAGE_REDUCE:
        visit_buffers(v, (uint32_t[]){stage->reduce.from, stage->reduce.other, stage->reduce.to},
                      3);
        break;
    case STAGE_SET:
        for (uint32_t i = 0; i < stage->set.count; i++) {
            visit_expressions(v, &stage->set.items[i].value, 1);
        }
        break;
    case STAGE_READ: visit_buffers(v, &stage->read.to, 1); break;
    case STAGE_REPEAT: visit_expressions(v, &stage->repeat.times, 1); break;
    case STAGE_BREAK:
    case STAGE_STOP:
    case STAGE_REQUIRE: visit_expressions(v, &stage->condition, 1); break;
    }
}
