#include "bind/range.h"

#include "base/checked.h"

/* Every GPU of the last decade takes groups of this size, so results do not depend on the card. */
#define OBSERVED_GROUP_ITEMS 256
/* A CPU core runs a group as one loop: below this, handing groups out costs more than it gains. */
#define CPU_LEAST_GROUP_ITEMS 256
#define CPU_GROUPS_PER_CORE 4
/* A group's private memory lies on one thread's stack. A group that would take more than a usual
 * stack is cut to one that stays in the cache. */
#define MOST_GROUP_PRIVATE_BYTES (8 * MIB)
#define CUT_GROUP_PRIVATE_BYTES MIB

uint32_t range_part_uses(const expr *const part[3]) {
    uint32_t uses = 0;
    for (int axis = 0; axis < 3 && part[axis] != NULL; axis++) {
        uses |= expr_uses(part[axis]);
    }
    return uses;
}

uint32_t range_uses(const job_kernel *given) {
    return range_part_uses(given->global) | range_part_uses(given->local)
           | range_part_uses(given->offset);
}

bool range_is_empty(const launch_range *range) {
    return range->global[0] == 0 || range->global[1] == 0 || range->global[2] == 0;
}

static uint64_t product(const uint64_t extents[3]) {
    return capped_mul(capped_mul(extents[0], extents[1]), extents[2]);
}

uint64_t range_item_count(const launch_range *range) {
    return product(range->global);
}

static uint64_t device_group_limit(const bound_kernel *kernel, const device_facts *facts) {
    const device_kernel_facts *own = &kernel->signature->facts;
    uint64_t granted = own->required_group[0] != 0 ? facts->max_required_group_items : 0;
    return clamp_u64(own->max_group_items, 1, max_u64(facts->max_group_items, granted));
}

static uint64_t within_stack(const bound_kernel *kernel, uint64_t items) {
    uint64_t item_bytes = kernel->signature->private_bytes;
    return capped_mul(items, item_bytes) <= MOST_GROUP_PRIVATE_BYTES
               ? items
               : max_u64(CUT_GROUP_PRIVATE_BYTES / item_bytes, 1);
}

uint64_t range_group_limit(const bound_kernel *kernel, const device_facts *facts) {
    return within_stack(kernel, device_group_limit(kernel, facts));
}

static uint64_t largest_divisor(uint64_t value, uint64_t most) {
    uint64_t divisor = clamp_u64(value, 1, most);
    while (value % divisor != 0) {
        divisor--;
    }
    return divisor;
}

/* Neighbours along x share cache lines and vector lanes. */
static void fill_group(launch_range *range, const device_facts *facts, uint64_t items) {
    for (uint32_t axis = 0; axis < range->rank; axis++) {
        range->local[axis] =
            largest_divisor(range->global[axis], min_u64(items, facts->max_group_extent[axis]));
        items /= range->local[axis];
    }
}

void range_fill_group(launch_range *range, const bound_kernel *kernel, const device_facts *facts,
                      uint64_t items) {
    fill_group(range, facts, clamp_u64(items, 1, device_group_limit(kernel, facts)));
    fill_group(range, facts, within_stack(kernel, product(range->local)));
}

static uint64_t changing_width(const bound_kernel *kernel, uint64_t global, uint64_t most) {
    static const uint64_t widths[] = RANGE_CHANGING_WIDTHS;
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        if (widths[i] <= most && global % widths[i] == 0
            && within_stack(kernel, widths[i]) == widths[i]) {
            return widths[i];
        }
    }
    return 1;
}

void range_choose_local(const job_kernel *given, const bound_kernel *kernel,
                        const device_facts *facts, launch_range *range) {
    const uint64_t *required = kernel->signature->facts.required_group;
    uint64_t most = device_group_limit(kernel, facts);
    range->has_local = required[0] != 0 || kernel->observes_group || facts->kind == DEVICE_KIND_CPU;
    for (int axis = 0; axis < 3; axis++) {
        range->local[axis] = max_u64(1, required[axis]);
    }
    if (required[0] != 0 || !range->has_local) {
        return;
    }
    if (range_part_uses(given->global) != 0) {
        range->local[0] =
            changing_width(kernel, range->global[0], min_u64(most, facts->max_group_extent[0]));
    } else if (kernel->observes_group) {
        range_fill_group(range, kernel, facts, OBSERVED_GROUP_ITEMS);
    } else {
        uint64_t share = range_item_count(range) / facts->compute_units / CPU_GROUPS_PER_CORE;
        range_fill_group(range, kernel, facts, max_u64(share, CPU_LEAST_GROUP_ITEMS));
    }
}

static bool evaluate_part(const expr *const part[3], const expr_scope *scope, uint64_t out[3],
                          error *err) {
    for (int axis = 0; axis < 3 && part[axis] != NULL; axis++) {
        if (!expr_eval_count(part[axis], scope, &out[axis], err)) {
            return false;
        }
    }
    return true;
}

/* The device's limits ------------------------------------------------------------------------- */

static bool refuse_group(const job_kernel *given, const bound_kernel *kernel, uint32_t axis,
                         error *err) {
    error_append(err, kernel->signature->facts.required_group[0] != 0
                          ? "; lower the kernel's reqd_work_group_size"
                          : "; lower it, or leave it out");
    return fail_near(err, given->local[axis] ? expr_place(given->local[axis]) : given->name_place);
}

static bool check_group_limits(const job_kernel *given, const bound_kernel *kernel,
                               const device_facts *facts, const uint64_t local[3], error *err) {
    for (uint32_t axis = 0; axis < 3; axis++) {
        if (local[axis] > facts->max_group_extent[axis]) {
            error_set(err, ERROR_REFUSED,
                      "`local` is %" PRIu64 " along %c, but %s allows at most %" PRIu64,
                      local[axis], "xyz"[axis], facts -> name, facts -> max_group_extent[axis]);
            return refuse_group(given, kernel, axis, err);
        }
    }
    uint64_t items = product(local);
    if (items <= device_group_limit(kernel, facts)) {
        return true;
    }
    error_set(err, ERROR_REFUSED,
              "`local` makes groups of %" PRIu64 " work-items, but %s runs kernel %s with at "
              "most %" PRIu64,
              items, facts->name, given->name, device_group_limit(kernel, facts));
    if (kernel->signature->facts.required_group[0] == 0
        && items <= facts->max_required_group_items) {
        error_append(err, ", unless the kernel declares its reqd_work_group_size");
    }
    return refuse_group(given, kernel, 0, err);
}

static bool check_global_limits(const job_kernel *given, const device_facts *facts,
                                const launch_range *range, error *err) {
    bool is_narrow = facts->address_bits > 0 && facts->address_bits < 64;
    uint64_t largest = is_narrow ? (UINT64_C(1) << facts->address_bits) - 1 : UINT64_MAX;
    for (uint32_t axis = 0; axis < range->rank; axis++) {
        uint64_t end = capped_add(range->global[axis], range->offset[axis]);
        if (end > largest) {
            error_set(err, ERROR_REFUSED,
                      "`global` and `offset` reach %" PRIu64 " along %c, but %s has %" PRIu32
                      "-bit addresses and counts only to %" PRIu64,
                      end, "xyz"[axis], facts -> name, facts -> address_bits, largest);
        } else if (facts->max_global_extent > 0 && range->global[axis] > facts->max_global_extent) {
            error_set(err, ERROR_REFUSED,
                      "`global` is %" PRIu64 " along %c, but %s allows at most %" PRIu64,
                      range->global[axis], "xyz"[axis], facts -> name, facts -> max_global_extent);
        } else {
            continue;
        }
        error_append(err, "; use another axis, or let each work-item do more");
        return fail_near(err, expr_place(given->global[axis]));
    }
    return true;
}

/* Whatever changes while the job runs stays at its least. */
static void evaluate_constants(const expr *const part[3], uint64_t out[3]) {
    for (int axis = 0; axis < 3 && part[axis] != NULL; axis++) {
        uint64_t value = 0;
        error met_at_launch;
        if (expr_uses(part[axis]) == 0
            && expr_eval_count(part[axis], NULL, &value, &met_at_launch)) {
            out[axis] = value;
        }
    }
}

bool range_check_constants(const job_kernel *given, const bound_kernel *kernel,
                           const device_facts *facts, error *err) {
    launch_range least = {.rank = given->rank, .global = {1, 1, 1}};
    for (int axis = 0; axis < 3; axis++) {
        least.local[axis] = max_u64(1, kernel->signature->facts.required_group[axis]);
    }
    evaluate_constants(given->global, least.global);
    evaluate_constants(given->local, least.local);
    evaluate_constants(given->offset, least.offset);
    return range_is_empty(&least)
           || (check_group_limits(given, kernel, facts, least.local, err)
               && check_global_limits(given, facts, &least, err));
}

/* A whole range ------------------------------------------------------------------------------ */

static bool check_axis(const job_kernel *given, const bound_kernel *kernel,
                       const launch_range *range, uint32_t axis, error *err) {
    const expr *written = given->local[axis] != NULL ? given->local[axis] : given->global[axis];
    source_place place = written != NULL ? expr_place(written) : given->name_place;
    uint64_t required = kernel->signature->facts.required_group[axis];
    uint64_t global = range->global[axis];
    uint64_t local = range->local[axis];
    char name = "xyz"[axis];
    if (local == 0) {
        return fail_at(err, place, "`local` is 0 along %c; it must be at least 1", name);
    }
    if (required != 0 && local != required) {
        return fail_at(err, place,
                       "`local` is %" PRIu64 " along %c, but kernel %s has a reqd_work_group_size "
                       "of %" PRIu64 " there; leave `local` out",
                       local, name, given->name, required);
    }
    if (global % local != 0) {
        return fail_at(err, place,
                       "`global` (%" PRIu64 " along %c) is not a multiple of `local` (%" PRIu64
                       "); use round_up(%" PRIu64 ", %" PRIu64 ") and let the kernel ignore the "
                       "extra items, or change `local`",
                       global, name, local, global, local);
    }
    return true;
}

bool range_evaluate(const job_stage *stage, const bound_kernel *kernel, const device_facts *facts,
                    const expr_scope *scope, launch_range *out, error *err) {
    const job_kernel *given = &stage->kernel;
    *out = (launch_range){
        .rank = given->rank, .has_local = true, .global = {1, 1, 1}, .local = {1, 1, 1}};
    if (!evaluate_part(given->global, scope, out->global, err)
        || !evaluate_part(given->local, scope, out->local, err)
        || !evaluate_part(given->offset, scope, out->offset, err)) {
        return false;
    }
    if (range_is_empty(out)) {
        return true;
    }
    if (range_item_count(out) > INT64_MAX) {
        return fail_at(err, expr_place(given->global[0]),
                       "`global` overflows: its axes multiply to more than 63 bits");
    }
    if (given->local[0] == NULL) {
        range_choose_local(given, kernel, facts, out);
    }
    for (uint32_t axis = 0; axis < 3; axis++) {
        if (!check_axis(given, kernel, out, axis, err)) {
            return false;
        }
    }
    return check_group_limits(given, kernel, facts, out->local, err)
           && check_global_limits(given, facts, out, err);
}

launch_range range_least_of_variant(launch_range range, const device_facts *facts) {
    bool is_large = false;
    for (int axis = 0; facts->kind == DEVICE_KIND_CPU && axis < 3; axis++) {
        bool stays_long = !is_large && range.global[axis] >= RANGE_LARGE_GRID_ITEMS;
        range.global[axis] = round_up(stays_long ? RANGE_LARGE_GRID_ITEMS : 1, range.local[axis]);
        is_large |= stays_long;
    }
    return range;
}
