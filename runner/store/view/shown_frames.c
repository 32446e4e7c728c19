#include "store/view/shown_frames.h"

#include "base/checked.h"

static uint64_t count_in_header(const file *f, const track_layout *its) {
    char header[sizeof(((format_header *)0)->bytes) + 1] = "";
    error ignored;
    return !file_read_at(f, header, its->header_bytes, 0, &ignored) ? 0
           : its->contents->framed ? npy_format.header_frames(header)
                                   : 1;
}

void shown_frames_open(shown_frames *frames, const file *folder, const output_spec *spec) {
    track_layout data = layout_track(spec, TRACK_DATA), steps = layout_track(spec, TRACK_STEPS);
    *frames = (shown_frames){spec, data.header_bytes, steps.header_bytes, .steps_name = steps.name};
    file f = {0};
    error ignored;
    if (file_open_input_in(&f, folder, data.name.text, NULL, &ignored)) {
        frames->count = count_in_header(&f, &data);
    }
    file_close(&f);
    if (spec->lists_steps) {
        bool is_open =
            file_open_input_in(&frames->steps, folder, frames->steps_name.text, NULL, &ignored);
        frames->count =
            is_open ? min_u64(frames->count, count_in_header(&frames->steps, &steps)) : 0;
    }
}

void shown_frames_close(shown_frames *frames) {
    file_close(&frames->steps);
}

uint64_t shown_frames_step(const shown_frames *frames, uint64_t index) {
    const output_spec *spec = frames->spec;
    if (index >= frames->count || !spec->lists_steps) {
        return index < frames->count ? capped_add(spec->from, capped_mul(index, spec->every))
                                     : NO_STEP;
    }
    uint64_t step = 0, offset_bytes = frames->steps_header_bytes + index * sizeof step;
    error ignored;
    return file_read_at(&frames->steps, &step, sizeof step, offset_bytes, &ignored) ? step
                                                                                    : NO_STEP;
}

uint64_t shown_frames_up_to(shown_frames *frames, uint64_t step) {
    uint64_t count = frames->cursor > 0 && shown_frames_step(frames, frames->cursor - 1) <= step
                         ? frames->cursor
                         : 0;
    uint64_t stride = 1;
    for (; stride <= frames->count - count && shown_frames_step(frames, count + stride - 1) <= step;
         stride *= 2) {
        count += stride;
    }
    while ((stride /= 2) > 0) {
        count +=
            stride <= frames->count - count && shown_frames_step(frames, count + stride - 1) <= step
                ? stride
                : 0;
    }
    return frames->cursor = count;
}
