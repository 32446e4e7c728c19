/* Takes outputs' samples and frames when they are due, on the device; frames go into the ring. */
#include "engine/state.h"

#include "base/units.h"
#include "engine/outputs/rows.h"
#include "engine/outputs/windows.h"
#include "job/window.h"

#include <string.h>

static void take_var(engine *e, uint32_t index, const ring_room *room) {
    number value = e->vars[e->job->outputs[index].var];
    memcpy(room->host, &value.integer, sizeof value.integer);
    ring_take_bytes(e->ring, index, sizeof value.integer);
}

static bool take_piece(engine *e, uint32_t index, extract_order order, error *err) {
    const job_output *output = &e->job->outputs[index];
    if (output->columns != NULL) {
        return row_take(e, output->columns, &order, err);
    }
    if (output_has_window(output)) {
        window_order window = {output, e->windows[index], e->samples[index].count};
        return builtins_window_frame(e->builtins, &window, &order, err);
    }
    order.from = e->memory[output->buffer];
    order.other = e->point_tables[index];
    return builtins_extract(e->builtins, &order, err);
}

/* A frame that is larger than its room goes on in the next block. */
static bool take_buffer(engine *e, uint32_t index, ring_room *room, error *err) {
    const job_output *output = &e->job->outputs[index];
    uint64_t each_bytes = scalar_bytes(output->spec.scalar);
    uint64_t total = output->spec.frame_bytes / each_bytes;
    extract_order order = {.how = &output->how, .workspace = e->workspace};
    for (; order.first < total; order.first += order.count) {
        if (order.first > 0 && !ring_find_room(e->ring, index, room, err)) {
            return false;
        }
        order.count = min_u64(total - order.first, room->bytes / each_bytes);
        order.to = room->memory;
        order.to_offset_bytes = room->offset_bytes;
        if (!take_piece(e, index, order, err)) {
            return false;
        }
        ring_take_bytes(e->ring, index, order.count * each_bytes);
    }
    e->samples[index].count = 0;
    return true;
}

static bool take_frame(engine *e, uint32_t index, error *err) {
    const job_output *output = &e->job->outputs[index];
    ring_room room;
    if (!window_complete(e, index, err) || !ring_find_room(e->ring, index, &room, err)) {
        return false;
    }
    if (output->spec.lists_steps) {
        ring_list_step(e->ring, index, e->step);
    }
    e->frames[index].after = e->step + 1;
    if (output->var == NO_INDEX) {
        bool ok = profile_enter(e, PROFILE_OUTPUT, index, 1, err)
                  && (output_has_window(output) || images_flatten_for_output(e, output, err))
                  && take_buffer(e, index, &room, err);
        return images_restore(e, ok, err) && profile_leave(e, err);
    }
    take_var(e, index, &room);
    return true;
}

void frames_schedule(engine *e, uint64_t first_step) {
    e->next_frame = UINT64_MAX;
    for (uint32_t i = 0; i < e->job->output_count; i++) {
        const job_output *output = &e->job->outputs[i];
        e->frames[i].next =
            output->spec.framed ? output_next_frame(output, first_step) : UINT64_MAX;
        e->samples[i].next = window_next_sample(output, first_step);
        e->next_frame = min_u64(e->next_frame, min_u64(e->frames[i].next, e->samples[i].next));
    }
}

void frames_schedule_first(engine *e) {
    frames_schedule(e, e->step);
    for (uint32_t i = 0; e->job->start.is_given && i < e->job->output_count; i++) {
        const job_output *output = &e->job->outputs[i];
        e->frames[i].next = output_next_frame(output, output_first_step(output, e->step));
        e->samples[i].next = window_next_sample(output, e->step + 1);
    }
}

static bool take_if_wanted(engine *e, uint32_t index, error *err) {
    const job_output *output = &e->job->outputs[index];
    number wanted = integer_number(1);
    if (output->when != NULL && !expr_eval(output->when, &e->scope, &wanted, err)) {
        return fail_within(err, "after step %s: output \"%s\"", format_count(e->step).text,
                           output->spec.name);
    }
    return !number_is_true(wanted) || take_frame(e, index, err);
}

bool frames_take_due(engine *e, error *err) {
    if (e->step < e->next_frame) {
        return true;
    }
    for (uint32_t i = 0; i < e->job->output_count; i++) {
        if ((e->samples[i].next == e->step && !window_sample(e, i, err))
            || (e->frames[i].next == e->step && !take_if_wanted(e, i, err))) {
            return false;
        }
    }
    frames_schedule(e, e->step + 1);
    return true;
}

bool frames_take_last(engine *e, error *err) {
    for (uint32_t i = 0; i < e->job->output_count; i++) {
        bool missing = e->job->outputs[i].last && e->frames[i].after != e->step + 1;
        if (missing && !take_frame(e, i, err)) {
            return false;
        }
    }
    return true;
}

/* A single array's region is the whole block, so no two share one. */
bool frames_take_arrays(engine *e, error *err) {
    for (uint32_t i = 0; i < e->job->output_count; i++) {
        if (!e->job->outputs[i].spec.framed
            && !(ring_seal(e->ring, err) && take_frame(e, i, err))) {
            return false;
        }
    }
    return true;
}
