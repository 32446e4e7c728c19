#include "job/window.h"

#include "base/checked.h"
#include "job/view.h"

uint64_t window_next_sample(const job_output *output, uint64_t step) {
    const job_window *over = &output->over;
    return output_has_window(output)
               ? capped_add(over->from, round_up(capped_sub(step, over->from), over->every))
               : UINT64_MAX;
}

static uint64_t sample_bytes(const job_output *output) {
    return capped_mul(shape_count(&output->how.kept.shape), scalar_bytes(output->how.result));
}

uint64_t window_kept_bytes(const job_output *output) {
    uint64_t plane_bytes = capped_mul(shape_count(&output->how.kept.shape), sizeof(double));
    uint64_t bytes = window_adds(output)
                         ? capped_mul(plane_bytes, output->over.op == REDUCE_STD ? 3 : 1)
                         : sample_bytes(output);
    return round_up(max_u64(bytes, 1), sizeof(double));
}

uint64_t window_device_bytes(const job_output *output) {
    return output_has_window(output) ? capped_add(
               window_kept_bytes(output), window_stages_samples(output) ? sample_bytes(output) : 0)
                                     : 0;
}

view window_sample_view(const job_output *output) {
    if (!window_stages_samples(output)) {
        return output->how.kept;
    }
    view staged = view_packed(&output->how.kept.shape);
    staged.offset = (int64_t)(window_kept_bytes(output) / scalar_bytes(output->how.result));
    return staged;
}
