#include "engine/outputs/windows.h"

#include "base/units.h"
#include "job/window.h"

#include <string.h>

static bool allocate_points(engine *e, uint32_t index, error *err) {
    const extract *how = &e->job->outputs[index].how;
    uint64_t bytes = extract_points_bytes(how);
    return bytes == 0
           || (device_allocate(e->device, bytes, false, &e->point_tables[index], err)
               && device_write_later(e->device, e->point_tables[index], bytes, how->points, err));
}

bool windows_allocate(engine *e, error *err) {
    uint32_t count = e->job->output_count;
    e->point_tables = ARENA_ARRAY(&e->arena, device_memory *, count);
    e->windows = ARENA_ARRAY(&e->arena, device_memory *, count);
    e->samples = ARENA_ARRAY(&e->arena, sample_clock, count);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t bytes = window_device_bytes(&e->job->outputs[i]);
        if (!allocate_points(e, i, err)
            || (bytes > 0 && !device_allocate(e->device, bytes, false, &e->windows[i], err))) {
            return fail_within(err, "output \"%s\"", e->job->outputs[i].spec.name);
        }
    }
    return windows_empty(e, err);
}

bool windows_empty(engine *e, error *err) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < e->job->output_count; i++) {
        e->samples[i].count = 0;
        ok = e->windows[i] == NULL
             || device_fill(e->device, e->windows[i], NULL, 0,
                            window_device_bytes(&e->job->outputs[i]), err);
    }
    return ok;
}

/* Samples ------------------------------------------------------------------------------------ */

static bool take_sample(engine *e, uint32_t output, error *err) {
    const job_output *of = &e->job->outputs[output];
    bool is_staged = window_stages_samples(of);
    extract_order staging = {.how = &of->how,
                             .from = e->memory[of->buffer],
                             .other = e->point_tables[output],
                             .workspace = e->workspace,
                             .count = shape_count(&of->spec.shape),
                             .to = e->windows[output],
                             .to_offset_bytes = window_kept_bytes(of)};
    window_order order = {of, e->windows[output], ++e->samples[output].count};
    return (!is_staged || builtins_extract(e->builtins, &staging, err))
           && builtins_sample(e->builtins, &order, is_staged ? order.window : staging.from, err);
}

bool window_sample(engine *e, uint32_t output, error *err) {
    bool ok = profile_enter(e, PROFILE_OUTPUT, output, 1, err)
              && images_flatten_for_output(e, &e->job->outputs[output], err)
              && take_sample(e, output, err);
    return images_restore(e, ok, err) && profile_leave(e, err);
}

bool window_complete(engine *e, uint32_t output, error *err) {
    const job_output *of = &e->job->outputs[output];
    if (!output_has_window(of) || e->samples[output].count > 0) {
        return true;
    }
    if (!of->spec.framed && e->store != NULL) {
        log_warning(e->what->log,
                    "output \"%s\" has had no sample by step %s, so it is of the last state alone",
                    of->spec.name, format_count(e->step).text);
    }
    return window_sample(e, output, err);
}

/* Checkpoints -------------------------------------------------------------------------------- */

static bool pass(engine *e, uint32_t output, memory_stream *stream, stream_end *end, void *context,
                 error *err) {
    streamed_memory kept = {e->windows[output],
                            window_kept_bytes(&e->job->outputs[output]),
                            {SCALAR_ULONG, .lanes = 1}};
    return end(context, 0, &e->samples[output].count, sizeof(uint64_t), err)
           && stream(e, kept, end, context, err);
}

bool windows_walk(engine *e, stream_end *sink, void *context, error *err) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < e->job->output_count; i++) {
        uint32_t output = e->stored.outputs[i];
        ok = e->windows[output] == NULL || pass(e, output, memory_stream_out, sink, context, err);
    }
    return ok;
}

static bool is_window_of(const restored_output *stored, const output_spec *spec) {
    return stored->window_bytes == spec->window_bytes && strcmp(stored->name, spec->name) == 0;
}

bool windows_restore(engine *e, stream_end *source, error *err) {
    const restored_state *state = results_restored_state(e->store);
    bool ok = windows_empty(e, err);
    for (uint32_t k = 0; ok && k < state->output_count; k++) {
        const restored_output *stored = &state->outputs[k];
        uint32_t i = 0;
        while (i < e->job->output_count && !is_window_of(stored, &e->job->outputs[i].spec)) {
            i++;
        }
        ok = stored->window_bytes == 0
             || (i < e->job->output_count
                     ? pass(e, i, memory_stream_in, source, e->store, err)
                     : results_restore(e->store, NULL, stored->window_bytes, err));
    }
    return ok;
}

void windows_warn_of_late(const engine *e) {
    const restored_state *state = results_restored_state(e->store);
    for (uint32_t i = 0; i < e->job->output_count; i++) {
        const job_output *output = &e->job->outputs[i];
        bool is_late = window_next_sample(output, 0) < e->step;
        for (uint32_t k = 0; is_late && k < state->output_count; k++) {
            is_late = !is_window_of(&state->outputs[k], &output->spec);
        }
        if (is_late) {
            log_warning(e->what->log,
                        "output \"%s\" is new, so its samples begin at step %s; for the earlier "
                        "ones, run again with --restart",
                        output->spec.name, format_count(e->step).text);
        }
    }
}
