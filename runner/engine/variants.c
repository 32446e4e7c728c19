#include "engine/variants.h"

#include "base/checked.h"
#include "bind/range.h"
#include "library/builtin.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const engine_job *what;
    arena *arena;
    expr_scope scope;
    variant_list list;
} collector;

static bool read_one(void *context, uint32_t buffer, uint64_t index, number *out, error *err) {
    (void)context;
    (void)buffer;
    (void)index;
    (void)err;
    *out = integer_number(1);
    return true;
}

expr_scope variants_scope(const job *j, arena *a) {
    number *vars = ARENA_ARRAY(a, number, j->var_count);
    for (uint32_t i = 0; i < j->var_count; i++) {
        vars[i] = j->vars[i].value;
    }
    return (expr_scope){.vars = vars,
                        .counters = ARENA_ARRAY(a, int64_t, LIMIT_REPEAT_DEPTH),
                        .read_scalar = read_one};
}

static bool has_offset(const launch_range *range) {
    return (range->offset[0] | range->offset[1] | range->offset[2]) != 0;
}

static void add(collector *c, const job_stage *stage, const launch_range *range) {
    digest key =
        digest_add_u64(digest_add_string((digest){0}, stage->kernel.name), range->has_local);
    key = digest_add(key, range->global, sizeof range->global);
    key = digest_add(key, range->local, sizeof range->local);
    key = digest_add_u64(key, has_offset(range));
    *ARENA_PUSH(c->arena, c->list.items, c->list.count) =
        (launch_variant){key, stage->id, *range, range_uses(&stage->kernel) != 0};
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

static void add_stage(collector *c, const job_stage *stage) {
    const job_kernel *given = &stage->kernel;
    bool changes = range_part_uses(given->global) != 0;
    bool is_cpu = c->what->device->kind == DEVICE_KIND_CPU;
    launch_range range;
    error ignored;
    bool known = range_evaluate(stage, &c->what->binding->kernels[stage->id], c->what->device,
                                &c->scope, &range, &ignored)
                 && !range_is_empty(&range);
    form_choose_local(c->what->forms, stage, &range);
    if (!is_cpu) { /* the driver may choose `local`, so only the very range is the same variant */
        if (known) {
            add(c, stage, &range);
        }
    } else if (known || (changes && guess_range(c, stage, &range))) {
        (changes && given->local[0] == NULL ? add_widths : add_grids)(c, stage, range);
    }
}

static int generality(const launch_range *range) {
    uint64_t longest = max_u64(range->global[0], max_u64(range->global[1], range->global[2]));
    return (longest >= RANGE_LARGE_GRID_ITEMS) + has_offset(range);
}

/* Special variants come first: a driver that has loaded a general one uses it for them too, and
 * leaves them for a worker to compile. */
static int by_key(const void *left, const void *right) {
    const launch_variant *a = left;
    const launch_variant *b = right;
    if (generality(&a->range) != generality(&b->range)) {
        return generality(&a->range) - generality(&b->range);
    }
    if (a->key.low != b->key.low) {
        return a->key.low < b->key.low ? -1 : 1;
    }
    return (a->stage > b->stage) - (a->stage < b->stage);
}

/* PoCL compiles at the first launch, whatever it drives, and other drivers for CPUs may. A GPU's
 * own driver does not, and a kernel that never ends on blank data could hang or reset the card. */
static bool needs_launches(const device_facts *facts) {
    return facts->kind == DEVICE_KIND_CPU
           || strcmp(facts->platform, "Portable Computing Language") == 0;
}

variant_list variants_list(const engine_job *what, arena *a) {
    collector c = {what, a, variants_scope(what->job, a), {0}};
    for (uint32_t id = 0; needs_launches(what->device) && id < what->job->stage_count; id++) {
        if (what->job->stages[id]->kind == STAGE_KERNEL) {
            add_stage(&c, what->job->stages[id]);
        }
    }
    if (c.list.count == 0) {
        return c.list;
    }
    qsort(c.list.items, c.list.count, sizeof *c.list.items, by_key);
    uint32_t kept = 1;
    for (uint32_t i = 1; i < c.list.count; i++) {
        if (!digest_equal(c.list.items[i].key, c.list.items[kept - 1].key)) {
            c.list.items[kept++] = c.list.items[i];
        }
    }
    c.list.count = kept;
    return c.list;
}

digest engine_variants_key(const engine_job *what) {
    arena scratch = {0};
    variant_list variants = variants_list(what, &scratch);
    digest key = builtins_key(what->job, what->device);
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
