#include "engine/wrapped.h"

#include <string.h>

bool wrapped_open(wrapped **list, const form_subject *subject, const form_shape *chosen, device *d,
                  arena *a, wrapped **out, error *err) {
    for (*out = *list; *out != NULL; *out = (*out)->next) {
        if (memcmp(&(*out)->form, chosen, sizeof *chosen) == 0) {
            return true;
        }
    }
    if (form_of(chosen->kind)->generate == NULL) {
        return true;
    }
    wrapped *w = ARENA_NEW(a, wrapped);
    *w =
        (wrapped){.form = *chosen, .program = generate_program(*subject, chosen, a), .next = *list};
    device_program *program = NULL;
    const char *log = "";
    if (!device_build(d, w->program.source, w->program.options, &program, &log, err)) {
        error_append(err, "\n%s", log);
        return false;
    }
    if (w->program.large_tasks > 0) {
        wrapped *partner = ARENA_NEW(a, wrapped);
        *partner = *w;
        partner->program.range = w->program.partner_range;
        w->partner = partner;
        if (!device_kernel_create(d, program, GENERATED_PARTNER, &partner->kernel, err)) {
            return false;
        }
    }
    *list = *out = w;
    return device_kernel_create(d, program, GENERATED_KERNEL, &w->kernel, err);
}

static bool set_word(const wrapped *w, uint32_t index, uint64_t value, error *err) {
    return device_set_value(w->kernel, index, &value, sizeof value, err);
}

static bool set_input(const wrapped *w, uint32_t index, const wrapped_order *order, uint32_t pass,
                      error *err) {
    const generated_input *in = &w->program.inputs[index];
    switch (in->kind) {
    case INPUT_BUFFER: return device_set_memory(w->kernel, index, order->memory[in->index], err);
    case INPUT_BLOCK: return device_set_memory(w->kernel, index, order->block, err);
    case INPUT_WORDS: return device_set_memory(w->kernel, index, order->words, err);
    case INPUT_WORKSPACE: return device_set_memory(w->kernel, index, order->workspace, err);
    case INPUT_WINDOW: return device_set_memory(w->kernel, index, order->windows[in->index], err);
    case INPUT_COMPUTED:
        return device_set_value(w->kernel, index, (char[ELEMENT_MAX_BYTES]){0},
                                in->value->size_bytes, err);
    case INPUT_FIRST_STEP: return set_word(w, index, (uint64_t)order->scope->step, err);
    case INPUT_FRAME_AT: return set_word(w, index, order->frames[in->index].offset_bytes, err);
    case INPUT_FRAME_AFTER: return set_word(w, index, order->frames[in->index].after_steps, err);
    case INPUT_PASS: return set_word(w, index, pass, err);
    case INPUT_ZERO: return set_word(w, index, 0, err);
    case INPUT_LOCAL: return device_set_value(w->kernel, index, NULL, in->index, err);
    case INPUT_STEP_COUNT:
        return device_set_value(w->kernel, index, &order->steps, sizeof order->steps, err);
    case INPUT_VALUE: break;
    }
    return (w->primed && in->value->uses == 0)
           || bound_argument_set(in->value, order->scope, w->kernel, index, err);
}

static bool launch_pass(wrapped *w, device *d, const wrapped_order *order, uint32_t pass,
                        error *err) {
    for (uint32_t i = 0; i < w->program.input_count; i++) {
        if (!set_input(w, i, order, pass, err)) {
            return false;
        }
    }
    w->primed = true;
    return device_launch(d, w->kernel, &w->program.range, err);
}

bool wrapped_launch(wrapped *w, device *d, const wrapped_order *order, error *err) {
    uint32_t passes =
        order->steps > 1 ? w->program.passes.for_more : w->program.passes.for_one_step;
    bool ok = true;
    for (uint32_t pass = 0; ok && pass < passes; pass++) {
        ok = launch_pass(w, d, order, pass, err);
    }
    return ok;
}

static bool set_blank(const wrapped *w, uint32_t index, arena *a, error *err) {
    const generated_input *in = &w->program.inputs[index];
    if (in->kind == INPUT_BUFFER || in->kind == INPUT_BLOCK || in->kind == INPUT_WORDS
        || in->kind == INPUT_WORKSPACE || in->kind == INPUT_WINDOW) {
        return device_set_memory(w->kernel, index, NULL, err);
    }
    if (in->kind == INPUT_LOCAL) {
        return set_input(w, index, NULL, 0, err);
    }
    uint64_t size_bytes = in->value != NULL              ? in->value->size_bytes
                          : in->kind == INPUT_STEP_COUNT ? sizeof(uint32_t)
                                                         : sizeof(uint64_t);
    return device_set_value(w->kernel, index, arena_alloc(a, size_bytes, 1), size_bytes, err);
}

bool wrapped_warm(wrapped *w, device *d, arena *a, error *err) {
    for (uint32_t i = 0; i < w->program.input_count; i++) {
        if (!set_blank(w, i, a, err)) {
            return false;
        }
    }
    w->primed = false;
    return device_launch(d, w->kernel, &w->program.range, err)
           && (w->partner == NULL || wrapped_warm(w->partner, d, a, err));
}
