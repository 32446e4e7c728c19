#include "fusion/padding.h"

static bool is_padded(const job *j, uint32_t buffer) {
    return j->buffers[buffer].type.lanes == 3;
}

static bool kernel_sees(const job *j, const bound_kernel *kernel) {
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const declared_argument *declared = kernel->arguments[i].declared;
        uint32_t buffer = kernel->arguments[i].buffer;
        bool points_to_padded = !declared->is_struct && declared->type.lanes == 3;
        if (declared->kind == DECLARED_IMAGE && is_padded(j, buffer)) {
            return true;
        }
        if (declared->kind == DECLARED_POINTER && (points_to_padded || is_padded(j, buffer))
            && !(points_to_padded && is_padded(j, buffer)
                 && declared->type.scalar == j->buffers[buffer].type.scalar)) {
            return true;
        }
    }
    return false;
}

static bool stage_sees(const job *j, const job_stage *stage, const bound_kernel *kernel) {
    if (stage->kind == STAGE_COPY) {
        return is_padded(j, stage->copy.from) != is_padded(j, stage->copy.to);
    }
    return kernel->signature != NULL && kernel_sees(j, kernel);
}

bool padding_is_unseen(const job *j, const program_binding *binding) {
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (stage_sees(j, j->stages[id], &binding->kernels[id])) {
            return false;
        }
    }
    for (const job_output *output = j->outputs; output < j->outputs + j->output_count; output++) {
        if (output->buffer != NO_INDEX && is_padded(j, output->buffer)
            && shape_count(&output->how.kept.shape) > 3 * j->buffers[output->buffer].count) {
            return false;
        }
    }
    return true;
}
