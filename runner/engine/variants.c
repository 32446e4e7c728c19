#include "engine/variants.h"

#include "base/checked.h"
#include "bind/range.h"
#include "engine/dry_run.h"
#include "library/arrays/arrays.h"
#include "library/builtin.h"
#include "library/fft.h"

#include <stdlib.h>
#include <string.h>

/* Variants that a dry run may add. Those behind a `stop` may never be launched. */
#define MOST_FORESEEN 1024
#define MOST_FORESEEN_WITH_STOP 32

typedef struct {
    const engine_job *what;
    arena *arena;
    expr_scope scope;
    variant_list list;
    uint32_t first_foreseen;
} collector;

variant_traits variant_traits_of(const launch_range *range) {
    variant_traits traits = {.has_local = range->has_local};
    for (int axis = 0; axis < 3; axis++) {
        traits.extent[axis] = range->has_local ? range->local[axis] : range->global[axis];
        traits.has_offset |= range->offset[axis] != 0;
        traits.is_large |= range->global[axis] >= RANGE_LARGE_GRID_ITEMS;
    }
    return traits;
}

static launch_variant variant_of(const job_stage *stage, const launch_range *range) {
    variant_traits traits = variant_traits_of(range);
    digest key = digest_add_string(digest_of(&traits, sizeof traits), stage->kernel.name);
    key = digest_add_u64(key, stage->kernel.program);
    return (launch_variant){key, (uint32_t)traits.has_offset + traits.is_large, stage->id, *range,
                            range_uses(&stage->kernel) != 0};
}

static void add(collector *c, const job_stage *stage, const launch_range *range) {
    *ARENA_PUSH(c->arena, c->list.items, c->list.count) = variant_of(stage, range);
}

/* That variant alone; on a CPU, over as few work-groups as keep it the same. */
static void add_exactly(collector *c, const job_stage *stage, launch_range range) {
    range = range_least_of_variant(range, c->what->device);
    add(c, stage, &range);
}

static void add_offsets(collector *c, const job_stage *stage, launch_range range) {
    if (range_part_uses(stage->kernel.offset) != 0) {
        range.offset[0] = range.offset[1] = range.offset[2] = 0;
        add(c, stage, &range);
        range.offset[0] = 1;
    }
    add(c, stage, &range);
}

/* One group, or for a large grid one row of groups. */
static void add_grids(collector *c, const job_stage *stage, launch_range range) {
    uint32_t long_axis = NO_INDEX;
    for (uint32_t axis = 0; axis < 3; axis++) {
        long_axis = range.global[axis] >= RANGE_LARGE_GRID_ITEMS ? axis : long_axis;
        range.global[axis] = range.local[axis];
    }
    bool changes = range_part_uses(stage->kernel.global) != 0;
    if (changes || long_axis == NO_INDEX) {
        add_offsets(c, stage, range);
    }
    if (changes || long_axis != NO_INDEX) {
        long_axis = changes ? 0 : long_axis;
        range.global[long_axis] = round_up(RANGE_LARGE_GRID_ITEMS, range.local[long_axis]);
        add_offsets(c, stage, range);
    }
}

/* A changing `global` with the runner's own `local` meets each of its widths. */
static void add_widths(collector *c, const job_stage *stage, launch_range range) {
    static const uint64_t widths[] = RANGE_CHANGING_WIDTHS;
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        range.global[0] = widths[i];
        range_choose_local(&stage->kernel, &c->what->binding->kernels[stage->id], c->what->device,
                           &range);
        add_grids(c, stage, range);
    }
}

/* For a changing range that the first step does not launch: its `local`, if that can be known. */
static bool guess_range(collector *c, const job_stage *stage, launch_range *range) {
    const job_kernel *given = &stage->kernel;
    error ignored;
    *range = (launch_range){
        .rank = given->rank, .has_local = true, .global = {1, 1, 1}, .local = {1, 1, 1}};
    for (uint32_t axis = 0; axis < given->rank; axis++) {
        bool has_local = given->local[axis] != NULL;
        bool is_offset = given->offset[axis] != NULL;
        if ((has_local
             && !expr_eval_count(given->local[axis], &c->scope, &range->local[axis], &ignored))
            || (is_offset
                && !expr_eval_count(given->offset[axis], &c->scope, &range->offset[axis], &ignored))
            || range->local[axis] == 0) {
            return false;
        }
    }
    if (given->local[0] == NULL) {
        range_choose_local(given, &c->what->binding->kernels[stage->id], c->what->device, range);
    }
    return true;
}

static void add_stage(collector *c, const job_stage *stage, const form_choice *forms) {
    const job_kernel *given = &stage->kernel;
    bool changes = range_part_uses(given->global) != 0;
    bool is_cpu = c->what->device->kind == DEVICE_KIND_CPU;
    launch_range range;
    error ignored;
    bool known = range_evaluate(stage, &c->what->binding->kernels[stage->id], c->what->device,
                                &c->scope, &range, &ignored)
                 && !range_is_empty(&range);
    form_choose_local(forms, stage, &range);
    if (!is_cpu) { /* the driver may choose `local`, so only the very range is the same variant */
        if (known) {
            add(c, stage, &range);
        }
    } else if (known || (changes && guess_range(c, stage, &range))) {
        (changes && given->local[0] == NULL ? add_widths : add_grids)(c, stage, range);
    }
}

/* Whether the first step cannot show all of the stage's variants. */
static bool needs_dry_run(const engine_job *what, const job_stage *stage) {
    return what->binding->loop[stage->id].launches
           && (what->device->kind == DEVICE_KIND_CPU ? range_part_uses(stage->kernel.local)
                                                     : range_uses(&stage->kernel))
                  != 0;
}

static bool foresee(void *context, const job_stage *stage, const expr_scope *scope) {
    collector *c = context;
    const engine_job *what = c->what;
    uint32_t most = job_may_stop_early(what->job) ? MOST_FORESEEN_WITH_STOP : MOST_FORESEEN;
    launch_range range;
    error ignored;
    if (c->list.count - c->first_foreseen >= most) {
        return false;
    }
    if (!needs_dry_run(what, stage)
        || !range_evaluate(stage, &what->binding->kernels[stage->id], what->device, scope, &range,
                           &ignored)
        || range_is_empty(&range) || !range.has_local) {
        return true;
    }
    digest key = variant_of(stage, &range).key;
    for (uint32_t i = c->list.count; i-- > c->first_foreseen;) {
        if (digest_equal(c->list.items[i].key, key)) {
            return true;
        }
    }
    add_exactly(c, stage, range);
    return true;
}

/* Special variants come first: a driver that has loaded a general one uses it for them too, and
 * leaves them for a worker to compile. */
static int by_key(const void *left, const void *right) {
    const launch_variant *a = left;
    const launch_variant *b = right;
    return a->generality != b->generality ? (int)a->generality - (int)b->generality
                                          : memcmp(&a->key, &b->key, sizeof a->key);
}

static int by_key_and_stage(const void *left, const void *right) {
    int order = by_key(left, right);
    return order != 0 ? order
                      : (int)((const launch_variant *)left)->stage
                            - (int)((const launch_variant *)right)->stage;
}

/* PoCL compiles at the first launch, whatever it drives, and other drivers for CPUs may. A GPU's
 * own driver does not, and a kernel that never ends on blank data could hang or reset the card. */
static bool needs_launches(const device_facts *facts) {
    return facts->kind == DEVICE_KIND_CPU || device_is_pocl(facts);
}

variant_list variants_list(const engine_job *what, arena *a) {
    const job *j = what->job;
    collector c = {.what = what, .arena = a, .scope = dry_run_scope(j, a)};
    if (!needs_launches(what->device)) {
        return c.list;
    }
    bool has_more = false;
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (what->binding->loop[id].launches) {
            add_stage(&c, j->stages[id], NULL); /* a worker may fall back on plain launches */
            add_stage(&c, j->stages[id], what->forms);
            has_more |= needs_dry_run(what, j->stages[id]);
        }
    }
    for (uint32_t i = 0; i < what->met_count; i++) {
        add_exactly(&c, j->stages[what->met[i].stage], what->met[i].range);
    }
    if (has_more) {
        c.first_foreseen = c.list.count;
        dry_run(j, foresee, &c, a);
    }
    if (c.list.count == 0) {
        return c.list;
    }
    qsort(c.list.items, c.list.count, sizeof *c.list.items, by_key_and_stage);
    uint32_t kept = 1;
    for (uint32_t i = 1; i < c.list.count; i++) {
        if (!digest_equal(c.list.items[i].key, c.list.items[kept - 1].key)) {
            c.list.items[kept++] = c.list.items[i];
        }
    }
    c.list.count = kept;
    return c.list;
}

variant_guard *variant_guard_open(const engine_job *what, arena *a) {
    if (!needs_launches(what->device)) {
        return NULL;
    }
    variant_guard *guard = ARENA_NEW(a, variant_guard);
    guard->compiled = variants_list(what, a);
    return guard;
}

bool variant_guard_check(variant_guard *guard, const job_stage *stage, const launch_range *range,
                         error *err) {
    launch_variant wanted = variant_of(stage, range);
    const variant_list *known = &guard->compiled;
    if (!range->has_local
        || (known->count > 0
            && bsearch(&wanted, known->items, known->count, sizeof wanted, by_key) != NULL)) {
        return true;
    }
    guard->has_met = true;
    guard->met = (stage_launch){stage->id, *range};
    return fail(err, ERROR_SYSTEM, "the kernel is not compiled for this range");
}

uint32_t engine_guess_launches(const engine_job *what, const stage_launch *met, stage_launch *out,
                               uint32_t most) {
    const job_kernel *given = &what->job->stages[met->stage]->kernel;
    const uint64_t *local = met->range.local;
    uint32_t axis = 0;
    while (axis < given->rank
           && (given->local[axis] == NULL || expr_uses(given->local[axis]) == 0)) {
        axis++;
    }
    if (axis == given->rank || what->device->kind != DEVICE_KIND_CPU) {
        return 0;
    }
    uint64_t across = local[0] * local[1] * local[2] / local[axis];
    uint64_t widest =
        min_u64(what->device->max_group_extent[axis],
                range_group_limit(&what->binding->kernels[met->stage], what->device) / across);
    bool must_divide = expr_uses(given->global[axis]) == 0;
    arena scratch = {0};
    variant_guard *guard = variant_guard_open(what, &scratch);
    uint32_t count = 0;
    for (uint64_t turn = 2; turn <= 2 * widest && count < most; turn++) { /* +1, -1, +2, -2, ... */
        launch_range range = met->range;
        range.local[axis] =
            turn % 2 == 0 ? local[axis] + turn / 2 : capped_sub(local[axis], turn / 2);
        error unknown;
        if (range.local[axis] > 0 && range.local[axis] <= widest
            && (!must_divide || range.global[axis] % range.local[axis] == 0)
            && !variant_guard_check(guard, what->job->stages[met->stage], &range, &unknown)) {
            out[count++] = guard->met;
        }
    }
    arena_free(&scratch);
    return count;
}

digest engine_variants_key(const engine_job *what) {
    arena scratch = {0};
    variant_list variants = variants_list(what, &scratch);
    digest key = builtins_key(what->job, what->device);
    key = arrays_add_key(key, what->job, what->device);
    key = ffts_add_to_key(key, what->job);
    for (uint32_t i = 0; i < variants.count; i++) {
        key = digest_add(key, &variants.items[i].key, sizeof(digest));
    }
    if (what->forms != NULL) {
        digest loop = form_key(forms_subject(what));
        key = digest_add(key, &loop, sizeof loop);
        key = digest_add(key, what->forms->forms, what->forms->count * sizeof(form_shape));
    }
    arena_free(&scratch);
    return key;
}
