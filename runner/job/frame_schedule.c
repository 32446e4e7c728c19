/* The steps on which an output's frames fall. */
#include "job/job.h"

#include "base/checked.h"

static bool has_when_alone(const job_output *output) {
    return output->when != NULL && output->spec.every == 0 && output->at_count == 0;
}

static uint64_t next_regular_frame(const output_spec *spec, uint64_t step) {
    return spec->every == 0
               ? UINT64_MAX
               : capped_add(spec->from, round_up(capped_sub(step, spec->from), spec->every));
}

uint64_t output_next_frame(const job_output *output, uint64_t step) {
    if (has_when_alone(output)) {
        return max_u64(step, 1);
    }
    uint32_t low = 0;
    for (uint32_t high = output->at_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (output->at[middle] < step) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return min_u64(next_regular_frame(&output->spec, step),
                   low < output->at_count ? output->at[low] : UINT64_MAX);
}

uint64_t output_first_step(const job_output *output, uint64_t step) {
    for (uint32_t i = 0; i < output->at_count; i++) {
        if (output->at[i] == step) {
            return step;
        }
    }
    return step + 1;
}

static uint64_t frames_up_to(const job_output *output, uint64_t step) {
    const output_spec *spec = &output->spec;
    uint64_t frames = has_when_alone(output) ? step : 0;
    if (spec->every > 0 && spec->from <= step) {
        frames = (step - spec->from) / spec->every + 1;
    }
    for (uint32_t i = 0; i < output->at_count && output->at[i] <= step; i++) {
        frames += next_regular_frame(spec, output->at[i]) != output->at[i];
    }
    return frames;
}

uint64_t output_frames_before(const job_output *output, uint64_t step) {
    return step > 0 ? frames_up_to(output, step - 1) : 0;
}

uint64_t output_frame_bound(const job_output *output, uint64_t steps) {
    if (!output->spec.framed) {
        return 1;
    }
    uint64_t held = capped_sub(frames_up_to(output, steps), output->missed_frames);
    return held + (output->last && (held == 0 || output_next_frame(output, steps) != steps));
}

output_list job_output_specs(const job *j, arena *a) {
    output_spec *specs = ARENA_ARRAY(a, output_spec, j->output_count);
    for (uint32_t i = 0; i < j->output_count; i++) {
        specs[i] = j->outputs[i].spec;
    }
    return (output_list){specs, j->output_count};
}
