#include "library/builtin.h"

#include "base/checked.h"
#include "base/units.h"
#include "bind/range.h"
#include "job/window.h"
#include "job/words.h"
#include "library/builtin_order.h"
#include "library/builtin_text.h"

enum {
    ARGUMENT_FROM,
    ARGUMENT_TO,
    ARGUMENT_ORDER,
    ARGUMENT_OTHER,
    ARGUMENT_PARTIALS,
    ARGUMENT_TOTALS
};

/* Those of kernels/window.cl behind the window, which is its other memory, and those of
 * kernels/row.cl. */
enum { WINDOW_SIZE = ARGUMENT_OTHER + 1, WINDOW_SAMPLES, WINDOW_IS_FRAME };
enum { ROW_TO, ROW_TO_INDEX, ROW_COUNT, ROW_WORDS, ROW_SIZES, ROW_SOURCES, ROW_FIRST_BUFFER };
#define ROW_BUFFERS 4
#define ROW_VARIANT ((builtin_variant){.kind = BUILTIN_ROW})

typedef struct {
    builtin_variant *items;
    uint32_t count;
} variant_list;

struct builtins {
    device *device;
    const device_facts *facts;
    variant_list variants;
    device_kernel **kernels; /* by variant */
};

/* What a job needs --------------------------------------------------------------------------- */

/* A stage or an output. `how` is NULL for one that extracts nothing. */
typedef struct {
    const extract *how;
    source_place place;
    bool is_sampled_in_place;
} extract_use;

static uint32_t use_count(const job *j) {
    return j->stage_count + j->output_count;
}

static extract_use use_at(const job *j, uint32_t index) {
    if (index < j->stage_count) {
        const job_stage *stage = j->stages[index];
        return (extract_use){stage->kind == STAGE_REDUCE ? &stage->reduce.how : NULL, stage->place,
                             false};
    }
    const job_output *output = &j->outputs[index - j->stage_count];
    return (extract_use){output->buffer != NO_INDEX ? &output->how : NULL, output->place,
                         output_has_window(output) && !window_stages_samples(output)};
}

static bool is_plain_copy(const extract *how) {
    return how->op == REDUCE_NONE && how->points == NULL && view_is_contiguous(&how->kept);
}

static builtin_variant variant_of(const extract *how) {
    if (how->op != REDUCE_NONE) {
        return builtin_reduction_variant(how);
    }
    scalar_type bits = builtin_bits_of(how->source);
    return (builtin_variant){REDUCE_NONE, bits, bits,
                             how->points != NULL ? BUILTIN_POINTS : BUILTIN_EXTRACT};
}

static uint32_t find_variant(variant_list list, builtin_variant wanted) {
    for (uint32_t i = 0; i < list.count; i++) {
        builtin_variant v = list.items[i];
        if (v.op == wanted.op && v.source == wanted.source && v.result == wanted.result
            && v.kind == wanted.kind) {
            return i;
        }
    }
    return NO_INDEX;
}

static void need(variant_list *list, builtin_variant wanted, arena *a) {
    if (find_variant(*list, wanted) == NO_INDEX) {
        *ARENA_PUSH(a, list->items, list->count) = wanted;
    }
}

static variant_list variants_of(const job *j, arena *a) {
    variant_list list = {0};
    for (uint32_t i = 0; i < use_count(j); i++) {
        extract_use use = use_at(j, i);
        if (use.how != NULL && !is_plain_copy(use.how) && !use.is_sampled_in_place) {
            need(&list, variant_of(use.how), a);
        }
    }
    for (const job_output *output = j->outputs; output < j->outputs + j->output_count; output++) {
        if (output->columns != NULL || output_has_window(output)) {
            need(&list, output->columns != NULL ? ROW_VARIANT : builtin_window_variant(output), a);
        }
    }
    return list;
}

uint64_t builtins_workspace_bytes(const job *j) {
    uint64_t most_bytes = 0;
    for (uint32_t i = 0; i < use_count(j); i++) {
        const extract *how = use_at(j, i).how;
        if (how == NULL || how->op == REDUCE_NONE) {
            continue;
        }
        uint64_t chunks = builtin_chunk_count(shape_count(&how->along.shape));
        if (chunks > 1) {
            most_bytes = max_u64(most_bytes, capped_mul(shape_count(&how->kept.shape),
                                                        chunks * builtin_total_bytes(how->op)));
        }
    }
    return most_bytes;
}

digest builtins_key(const job *j, const device_facts *facts) {
    arena a = {0};
    variant_list variants = variants_of(j, &a);
    digest key = {0};
    if (variants.count > 0) {
        key = digest_add_string(key, builtin_text(variants.items, variants.count, facts, &a));
    }
    arena_free(&a);
    return key;
}

static bool check_window(const job_output *output, const device_facts *facts, error *err) {
    if (window_adds(output) && output->how.source == SCALAR_DOUBLE && !facts->has_double) {
        return fail(err, ERROR_REFUSED,
                    "%s has no double precision, so it cannot average a buffer of doubles; make "
                    "the buffer float, or choose another device",
                    facts->name);
    }
    return window_device_bytes(output) <= facts->largest_buffer_bytes
           || fail(err, ERROR_REFUSED,
                   "the %s over time of output \"%s\" takes %s in one piece, and %s allows %s; "
                   "share it among several outputs, each with a `slice`",
                   reduce_op_word(output->over.op), output->spec.name,
                   format_bytes(window_device_bytes(output)).text, facts->name,
                   format_bytes(facts->largest_buffer_bytes).text);
}

bool builtins_check(const job *j, const device_facts *facts, error *err) {
    for (uint32_t i = 0; i < j->output_count; i++) {
        if (!check_window(&j->outputs[i], facts, err)) {
            return fail_near(err, j->outputs[i].place);
        }
    }
    for (uint32_t i = 0; i < use_count(j) && !facts->has_double; i++) {
        extract_use use = use_at(j, i);
        if (use.how != NULL && use.how->op != REDUCE_NONE && use.how->source == SCALAR_DOUBLE) {
            error_set(err, ERROR_REFUSED,
                      "%s has no double precision, so it cannot reduce a buffer of doubles; make "
                      "the buffer float, or choose another device",
                      facts->name);
            return fail_near(err, use.place);
        }
    }
    return true;
}

/* Building ----------------------------------------------------------------------------------- */

bool builtins_open(const job *j, device *d, arena *a, builtins **out, error *err) {
    builtins *b = *out = ARENA_NEW(a, builtins);
    *b = (builtins){.device = d, .facts = device_facts_of(d), .variants = variants_of(j, a)};
    b->kernels = ARENA_ARRAY(a, device_kernel *, b->variants.count);
    device_program *program = NULL;
    const char *said = "";
    if (b->variants.count > 0
        && !device_build(d, builtin_text(b->variants.items, b->variants.count, b->facts, a), "-w",
                         &program, &said, err)) {
        return err->kind == ERROR_INPUT
               && fail(err, ERROR_SYSTEM,
                       "the driver of %s cannot compile clrunner's own kernels for slices and "
                       "reductions:\n%s",
                       b->facts->name, said);
    }
    for (uint32_t i = 0; i < b->variants.count; i++) {
        const char *name = arena_printf(a, BUILTIN_KERNEL_PREFIX "%" PRIu32, i);
        if (!device_kernel_create(d, program, name, &b->kernels[i], err)) {
            return false;
        }
    }
    return true;
}

/* Launching ---------------------------------------------------------------------------------- */

static bool reduces(builtin_variant v) {
    return v.kind != BUILTIN_WINDOW && v.op != REDUCE_NONE;
}

/* Memory that a kernel will not touch is stood in for by memory that is at hand. */
static bool set_memories(builtins *b, uint32_t variant, const extract_order *order, error *err) {
    device_kernel *kernel = b->kernels[variant];
    device_memory *other = order->other != NULL ? order->other : order->from;
    device_memory *partials = order->workspace != NULL ? order->workspace : order->to;
    builtin_variant v = b->variants.items[variant];
    return device_set_memory(kernel, ARGUMENT_FROM, order->from, err)
           && device_set_memory(kernel, ARGUMENT_TO, order->to, err)
           && ((v.op == REDUCE_NONE && v.kind != BUILTIN_POINTS)
               || device_set_memory(kernel, ARGUMENT_OTHER, other, err))
           && (!reduces(v) || device_set_memory(kernel, ARGUMENT_PARTIALS, partials, err));
}

static bool launch_groups(builtins *b, device_kernel *kernel, uint64_t groups, error *err) {
    uint64_t items = builtin_group_items(b->facts);
    launch_range range = {.rank = 1,
                          .has_local = true,
                          .global = {min_u64(groups, BUILTIN_MAX_GROUPS) * items, 1, 1},
                          .local = {items, 1, 1}};
    return device_launch(b->device, kernel, &range, err);
}

static bool launch(builtins *b, uint32_t variant, const builtin_order *pass, uint64_t groups,
                   error *err) {
    device_kernel *kernel = b->kernels[variant];
    uint64_t totals_bytes = pass->lanes * pass->tile * pass->total_bytes;
    return device_set_value(kernel, ARGUMENT_ORDER, pass, sizeof *pass, err)
           && (!reduces(b->variants.items[variant])
               || device_set_value(kernel, ARGUMENT_TOTALS, NULL, totals_bytes, err))
           && launch_groups(b, kernel, groups, err);
}

static bool set_window(device_kernel *kernel, uint64_t size, uint64_t samples, int32_t is_frame,
                       error *err) {
    return device_set_value(kernel, WINDOW_SIZE, &size, sizeof size, err)
           && device_set_value(kernel, WINDOW_SAMPLES, &samples, sizeof samples, err)
           && device_set_value(kernel, WINDOW_IS_FRAME, &is_frame, sizeof is_frame, err);
}

/* Fills as many of the slots as one launch can, and says how many. */
static bool launch_row(builtins *b, const slot_source *sources, uint32_t *count, device_memory *to,
                       uint64_t to_index, error *err) {
    device_kernel *kernel = b->kernels[find_variant(b->variants, ROW_VARIANT)];
    device_memory *buffers[ROW_BUFFERS] = {0};
    uint64_t words[BUILTIN_ROW_SLOTS] = {0}, sizes = 0, places = 0;
    for (uint32_t i = 0; i < *count; i++) {
        uint64_t place = 0;
        while (sources[i].memory != NULL && place < ROW_BUFFERS && buffers[place] != NULL
               && buffers[place] != sources[i].memory) {
            place++;
        }
        if (place == ROW_BUFFERS) {
            *count = i;
            break;
        }
        buffers[place] = sources[i].memory != NULL ? sources[i].memory : buffers[place];
        words[i] = sources[i].word;
        sizes |= (uint64_t)sources[i].size_bytes << 4 * i;
        places |= place << 4 * i;
    }
    bool ok = device_set_memory(kernel, ROW_TO, to, err)
              && device_set_value(kernel, ROW_TO_INDEX, &to_index, sizeof to_index, err)
              && device_set_value(kernel, ROW_COUNT, count, sizeof *count, err)
              && device_set_value(kernel, ROW_WORDS, words, sizeof words, err)
              && device_set_value(kernel, ROW_SIZES, &sizes, sizeof sizes, err)
              && device_set_value(kernel, ROW_SOURCES, &places, sizeof places, err);
    for (uint32_t i = 0; ok && i < ROW_BUFFERS; i++) {
        ok = device_set_memory(kernel, ROW_FIRST_BUFFER + i, buffers[i] != NULL ? buffers[i] : to,
                               err);
    }
    return ok && launch_groups(b, kernel, 1, err);
}

static bool warm_variant(builtins *b, uint32_t variant, device_memory *blank, error *err) {
    builtin_variant v = b->variants.items[variant];
    if (v.kind == BUILTIN_ROW) {
        return launch_row(b, NULL, &(uint32_t){0}, blank, 0, err);
    }
    const builtin_order no_tasks = {
        .lanes = 1, .tile = 1, .total_bytes = builtin_total_bytes(v.op)};
    uint64_t large_groups = divide_up(RANGE_LARGE_GRID_ITEMS, builtin_group_items(b->facts));
    return set_memories(b, variant, &(extract_order){.from = blank, .to = blank}, err)
           && (v.kind != BUILTIN_WINDOW || set_window(b->kernels[variant], 0, 0, false, err))
           && launch(b, variant, &no_tasks, 1, err)
           && (large_groups > BUILTIN_MAX_GROUPS
               || launch(b, variant, &no_tasks, large_groups, err));
}

bool builtins_warm(builtins *b, error *err) {
    device_memory *blank = NULL;
    if (b->variants.count == 0) {
        return true;
    }
    if (!device_allocate(b->device, ELEMENT_MAX_BYTES, false, &blank, err)) {
        return false;
    }
    for (uint32_t i = 0; i < b->variants.count; i++) {
        if (!warm_variant(b, i, blank, err)) {
            return false;
        }
    }
    return device_drain(b->device, err);
}

bool builtins_extract(builtins *b, const extract_order *order, error *err) {
    const extract *how = order->how;
    uint64_t result_bytes = scalar_bytes(how->result);
    if (order->count == 0) {
        return true;
    }
    if (is_plain_copy(how)) {
        uint64_t from_offset_bytes = ((uint64_t)how->kept.offset + order->first) * result_bytes;
        return device_copy(b->device, order->from, from_offset_bytes, order->to,
                           order->to_offset_bytes, order->count * result_bytes, err);
    }
    uint32_t variant = find_variant(b->variants, variant_of(how));
    builtin_order pass = builtin_first_pass(how, order->first, order->count,
                                            order->to_offset_bytes / result_bytes, b->facts);
    if (!set_memories(b, variant, order, err) || !launch(b, variant, &pass, pass.tasks, err)) {
        return false;
    }
    if (pass.chunks <= 1) {
        return true;
    }
    pass = builtin_second_pass(&pass, b->facts);
    return launch(b, variant, &pass, pass.tasks, err);
}

static bool launch_window(builtins *b, const window_order *order, const extract_order *part,
                          bool is_frame, error *err) {
    const job_output *output = order->output;
    uint32_t variant = find_variant(b->variants, builtin_window_variant(output));
    extract sample = {.kept = window_sample_view(output)};
    builtin_order pass =
        builtin_first_pass(&sample, part->first, part->count,
                           part->to_offset_bytes / scalar_bytes(output->spec.scalar), b->facts);
    extract_order memories = {
        .from = is_frame ? order->window : part->from, .other = order->window, .to = part->to};
    return part->count == 0
           || (set_memories(b, variant, &memories, err)
               && set_window(b->kernels[variant], shape_count(&output->spec.shape), order->samples,
                             is_frame, err)
               && launch(b, variant, &pass, pass.tasks, err));
}

bool builtins_sample(builtins *b, const window_order *order, device_memory *from, error *err) {
    extract_order all = {
        .from = from, .count = shape_count(&order->output->spec.shape), .to = order->window};
    return launch_window(b, order, &all, false, err);
}

bool builtins_window_frame(builtins *b, const window_order *order, const extract_order *part,
                           error *err) {
    return launch_window(b, order, part, true, err);
}

bool builtins_fill_slots(builtins *b, const slot_source *sources, uint32_t count, device_memory *to,
                         uint64_t to_index, error *err) {
    for (uint32_t done = 0, filled = 0; done < count; done += filled) {
        filled = count - done;
        if (!launch_row(b, sources + done, &filled, to, to_index + done, err)) {
            return false;
        }
    }
    return true;
}
