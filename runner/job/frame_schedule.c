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

uint64_t output_frame_bound(const job_output *output, uint64_t steps) {
    const output_spec *spec = &output->spec;
    if (!spec->framed) {
        return 1;
    }
    uint64_t frames = has_when_alone(output) ? steps : 0;
    if (spec->every > 0 && spec->from <= steps) {
        frames = (steps - spec->from) / spec->every + 1;
    }
    for (uint32_t i = 0; i < output->at_count && output->at[i] <= steps; i++) {
        frames += next_regular_frame(spec, output->at[i]) != output->at[i];
    }
    return frames + (output->last && output_next_frame(output, steps) != steps);
}
