/* Puts a job in the terms of the store and the plan, which cannot see each other. */
#include "engine/state.h"

#include "fusion/steering/course.h"
#include "store/view/view_file.h"

data_request engine_input_request(const job_input *input, const char *path,
                                  const job_buffer *buffer) {
    return (data_request){.path = path,
                          .type = buffer->type,
                          .shape = buffer->shape,
                          .has_frame = input->has_frame,
                          .frame = input->frame,
                          .written_as = input->spec,
                          .options = input->options};
}

void engine_plan(plan_request *request, arena *a, plan *out) {
    const job *j = request->job;
    uint64_t *disk_bytes = ARENA_ARRAY(a, uint64_t, j->output_count);
    uint64_t *frames = ARENA_ARRAY(a, uint64_t, j->output_count);
    for (uint32_t i = 0; i < j->output_count; i++) {
        frames[i] = output_frame_bound(&j->outputs[i], j->steps);
        disk_bytes[i] = results_output_disk_bytes(&j->outputs[i].spec, frames[i]);
    }
    request->needs = (plan_needs){
        .workspace_bytes = builtins_workspace_bytes(j),
        .stage_spaces = arrays_workspaces(j, request->device, a),
        .steering_bytes = j->fuse && course_may_help(j, request->loop) ? COURSE_BYTES : 0,
        .writer_bytes = results_memory_bytes(job_output_specs(j, a).items, j->output_count),
        .reader_bytes = DATA_READER_BYTES,
        .checkpoint_disk_bytes =
            results_checkpoint_disk_bytes(checkpoint_state_bytes(j), j->output_count),
        .view_disk_bytes = view_file_disk_bytes(job_output_specs(j, a), frames),
        .output_disk_bytes = disk_bytes,
    };
    plan_make(request, a, out);
}
