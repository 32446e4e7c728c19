#include "library/builtin.h"

#include "base/checked.h"
#include "bind/range.h"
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
} extract_use;

static uint32_t use_count(const job *j) {
    return j->stage_count + j->output_count;
}

static extract_use use_at(const job *j, uint32_t index) {
    if (index < j->stage_count) {
        const job_stage *stage = j->stages[index];
        return (extract_use){stage->kind == STAGE_REDUCE ? &stage->reduce.how : NULL, stage->place};
    }
    const job_output *output = &j->outputs[index - j->stage_count];
    return (extract_use){output->buffer != NO_INDEX ? &output->how : NULL, output->place};
}

static bool is_plain_copy(const extract *how) {
    return how->op == REDUCE_NONE && view_is_contiguous(&how->kept);
}

static builtin_variant variant_of(const extract *how) {
    static const scalar_type by_size[] = {
        [1] = SCALAR_UCHAR, [2] = SCALAR_USHORT, [4] = SCALAR_UINT, [8] = SCALAR_ULONG};
    if (how->op != REDUCE_NONE) {
        return (builtin_variant){how->op, how->source, how->result};
    }
    scalar_type bits = by_size[scalar_bytes(how->source)];
    return (builtin_variant){REDUCE_NONE, bits, bits};
}

static uint32_t find_variant(variant_list list, builtin_variant wanted) {
    for (uint32_t i = 0; i < list.count; i++) {
        builtin_variant v = list.items[i];
        if (v.op == wanted.op && v.source == wanted.source && v.result == wanted.result) {
            return i;
        }
    }
    return NO_INDEX;
}

static variant_list variants_of(const job *j, arena *a) {
    variant_list list = {0};
    for (uint32_t i = 0; i < use_count(j); i++) {
        const extract *how = use_at(j, i).how;
        if (how != NULL && !is_plain_copy(how) && find_variant(list, variant_of(how)) == NO_INDEX) {
            *ARENA_PUSH(a, list.items, list.count) = variant_of(how);
        }
    }
    return list;
}

uint64_t builtins_workspace_bytes(const job *j) {
    uint64_t most_totals = 0;
    for (uint32_t i = 0; i < use_count(j); i++) {
        const extract *how = use_at(j, i).how;
        if (how == NULL || how->op == REDUCE_NONE) {
            continue;
        }
        uint64_t chunks = builtin_chunk_count(shape_count(&how->along.shape));
        if (chunks > 1) {
            most_totals = max_u64(most_totals, capped_mul(shape_count(&how->kept.shape), chunks));
        }
    }
    return capped_mul(most_totals, BUILTIN_TOTAL_BYTES);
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

bool builtins_check(const job *j, const device_facts *facts, error *err) {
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

/* Memory that a kernel will not touch is stood in for by memory that is at hand. */
static bool set_memories(builtins *b, uint32_t variant, const extract_order *order, error *err) {
    device_kernel *kernel = b->kernels[variant];
    device_memory *other = order->other != NULL ? order->other : order->from;
    device_memory *partials = order->workspace != NULL ? order->workspace : order->to;
    return device_set_memory(kernel, ARGUMENT_FROM, order->from, err)
           && device_set_memory(kernel, ARGUMENT_TO, order->to, err)
           && (b->variants.items[variant].op == REDUCE_NONE
               || (device_set_memory(kernel, ARGUMENT_OTHER, other, err)
                   && device_set_memory(kernel, ARGUMENT_PARTIALS, partials, err)));
}

static bool launch(builtins *b, uint32_t variant, const builtin_order *pass, uint64_t groups,
                   error *err) {
    device_kernel *kernel = b->kernels[variant];
    uint64_t items = builtin_group_items(b->facts);
    launch_range range = {.rank = 1,
                          .has_local = true,
                          .global = {min_u64(groups, BUILTIN_MAX_GROUPS) * items, 1, 1},
                          .local = {items, 1, 1}};
    uint64_t totals_bytes = pass->lanes * pass->tile * BUILTIN_TOTAL_BYTES;
    return device_set_value(kernel, ARGUMENT_ORDER, pass, sizeof *pass, err)
           && (b->variants.items[variant].op == REDUCE_NONE
               || device_set_value(kernel, ARGUMENT_TOTALS, NULL, totals_bytes, err))
           && device_launch(b->device, kernel, &range, err);
}

bool builtins_warm(builtins *b, error *err) {
    const builtin_order no_tasks = {.lanes = 1, .tile = 1};
    uint64_t large_groups = divide_up(RANGE_LARGE_GRID_ITEMS, builtin_group_items(b->facts));
    device_memory *blank = NULL;
    if (b->variants.count == 0) {
        return true;
    }
    if (!device_allocate(b->device, BUILTIN_TOTAL_BYTES, false, &blank, err)) {
        return false;
    }
    for (uint32_t i = 0; i < b->variants.count; i++) {
        if (!set_memories(b, i, &(extract_order){.from = blank, .to = blank}, err)
            || !launch(b, i, &no_tasks, 1, err)
            || (large_groups <= BUILTIN_MAX_GROUPS
                && !launch(b, i, &no_tasks, large_groups, err))) {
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
