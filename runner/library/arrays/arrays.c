/* From a job's stages to their kernels and workspaces. */
#include "library/arrays/arrays.h"

#include "base/checked.h"
#include "base/units.h"
#include "bind/range.h"
#include "library/arrays/array_state.h"
#include "library/builtin_order.h"

static const stage_space SPACES[ARRAY_SPACE_COUNT] = {
    [SPACE_SCAN_TOTALS] = {"scan totals", .note = "one for each chunk"},
    [SPACE_SORT_COUNTS] = {"sort counts", .note = "of each task's digits"},
    [SPACE_SORT_COPY] = {"sort copy", .note = "of the largest buffer that is moved"},
    [SPACE_SORT_VALUES] = {"sort values", .note = "4 bytes for each key, for `with`"},
    [SPACE_SORT_ORDER] = {"sort order", .note = "4 bytes for each key, for `with`"},
    [SPACE_HISTOGRAM_EDGES] = {"histogram edges", "8 bytes for each bin", .is_mapped = true},
    [SPACE_HISTOGRAM_TABLES] = {"histogram tables", .note = "partial counts"},
};

static arrays with_no_needs(const job *j, const device_facts *facts, arena *a) {
    return (arrays){.job = j, .facts = facts, .items = builtin_group_items(facts), .arena = a};
}

static void add_needs(arrays *all, const job_stage *stage) {
    switch (stage->kind) {
    case STAGE_SCAN: scan_needs(all, stage); break;
    case STAGE_SORT: sort_needs(all, stage); break;
    case STAGE_HISTOGRAM: histogram_needs(all, stage); break;
    default: break;
    }
}

static arrays needs_of(const job *j, const device_facts *facts, arena *a) {
    arrays all = with_no_needs(j, facts, a);
    for (uint32_t id = 0; id < j->stage_count; id++) {
        add_needs(&all, j->stages[id]);
    }
    return all;
}

stage_space_list arrays_workspaces(const job *j, const device_facts *facts, arena *a) {
    arrays all = needs_of(j, facts, a);
    stage_space *list = ARENA_ARRAY(a, stage_space, ARRAY_SPACE_COUNT);
    for (array_space space = 0; space < ARRAY_SPACE_COUNT; space++) {
        list[space] = SPACES[space];
        list[space].bytes = all.space_bytes[space];
    }
    return (stage_space_list){list, ARRAY_SPACE_COUNT};
}

digest arrays_add_key(digest key, const job *j, const device_facts *facts) {
    arena a = {0};
    arrays all = needs_of(j, facts, &a);
    if (all.variant_count > 0) {
        key = digest_add_string(key, array_text(all.variants, all.variant_count, facts, &a));
    }
    arena_free(&a);
    return key;
}

/* Sorting and counting look only at a double's bits. */
static bool check_needs(const arrays *all, error *err) {
    const device_facts *facts = all->facts;
    for (uint32_t i = 0; i < all->variant_count && !facts->has_double; i++) {
        array_variant v = all->variants[i];
        if ((v.kernel == ARRAY_SCAN || v.kernel == ARRAY_HISTOGRAM_COUNTS)
            && (v.source == SCALAR_DOUBLE || v.result == SCALAR_DOUBLE)) {
            return fail(err, ERROR_REFUSED,
                        "%s has no double precision, so it cannot %s doubles; make the buffer "
                        "%s, or choose another device",
                        facts->name, v.kernel == ARRAY_SCAN ? "scan" : "count in",
                        v.kernel == ARRAY_SCAN ? "float" : "long");
        }
    }
    for (array_space space = 0; space < ARRAY_SPACE_COUNT; space++) {
        if (all->space_bytes[space] > facts->largest_buffer_bytes) {
            return fail(err, ERROR_REFUSED,
                        "the stage's workspace \"%s\" needs %s, and the largest buffer that %s "
                        "takes is %s; give the stage smaller buffers",
                        SPACES[space].name, format_bytes_up(all->space_bytes[space]).text,
                        facts->name, format_bytes(facts->largest_buffer_bytes).text);
        }
    }
    return true;
}

bool arrays_check(const job *j, const device_facts *facts, error *err) {
    arena a = {0};
    arrays all = with_no_needs(j, facts, &a);
    bool ok = true;
    for (uint32_t id = 0; ok && id < j->stage_count; id++) {
        add_needs(&all, j->stages[id]);
        ok = check_needs(&all, err) || fail_near(err, j->stages[id]->place);
    }
    arena_free(&a);
    return ok;
}

bool arrays_open(const job *j, device *d, arena *a, arrays **out, error *err) {
    arrays *all = *out = ARENA_NEW(a, arrays);
    *all = needs_of(j, device_facts_of(d), a);
    all->device = d;
    all->kernels = ARENA_ARRAY(a, device_kernel *, all->variant_count);
    device_program *program = NULL;
    const char *said = "";
    if (all->variant_count > 0
        && !device_build(d, array_text(all->variants, all->variant_count, all->facts, a), "-w",
                         &program, &said, err)) {
        return err->kind == ERROR_INPUT
               && fail(err, ERROR_SYSTEM,
                       "the driver of %s cannot compile clrunner's own kernels for scan, sort and "
                       "histogram:\n%s",
                       all->facts->name, said);
    }
    for (uint32_t i = 0; i < all->variant_count; i++) {
        const char *name = arena_printf(a, "clrunner_%s_%" PRIu32,
                                        array_kernel_spec_of(all->variants[i].kernel)->name, i);
        if (!device_kernel_create(d, program, name, &all->kernels[i], err)) {
            return false;
        }
    }
    return true;
}

/* With one item in a group, no stage has tasks enough for a large grid. */
bool arrays_warm(arrays *all, error *err) {
    const uint64_t no_work[ARRAY_MOST_ORDER_WORDS] = {0};
    uint64_t large_tasks = all->items > 1 ? divide_up(RANGE_LARGE_GRID_ITEMS, all->items) : 0;
    device_memory *blank[ARRAY_MOST_MEMORIES] = {0};
    bool ok = all->variant_count == 0
              || device_allocate(all->device, ELEMENT_MAX_BYTES, false, &blank[0], err);
    for (uint32_t i = 0; ok && i < all->variant_count; i++) {
        ok = arrays_launch(all, all->variants[i], 1, no_work, blank, err)
             && arrays_launch(all, all->variants[i], large_tasks, no_work, blank, err);
    }
    return ok;
}

static bool write_edges(arrays *all, error *err) {
    const job *j = all->job;
    device_memory *memory = all->spaces[SPACE_HISTOGRAM_EDGES];
    void *mapped = NULL;
    if (!device_map(all->device, memory, all->space_bytes[SPACE_HISTOGRAM_EDGES], MAP_TO_WRITE,
                    &mapped, err)) {
        return false;
    }
    all->guides = ARENA_ARRAY(all->arena, histogram_guide, j->stage_count);
    uint64_t at = 0;
    for (uint32_t id = 0; id < j->stage_count; id++) {
        if (j->stages[id]->kind == STAGE_HISTOGRAM) {
            all->guides[id] = histogram_edges(all, j->stages[id], (uint64_t *)mapped + at);
            all->guides[id].edges_at = at;
            at += HISTOGRAM_EDGE_COUNT(j->buffers[j->stages[id]->histogram.to].count);
        }
    }
    return device_unmap(all->device, memory, mapped, err);
}

bool arrays_allocate(arrays *all, error *err) {
    for (array_space space = 0; space < ARRAY_SPACE_COUNT; space++) {
        uint64_t bytes = all->space_bytes[space];
        if (bytes > 0
            && !(device_allocate(all->device, bytes, false, &all->spaces[space], err)
                 && (space == SPACE_HISTOGRAM_EDGES
                         ? write_edges(all, err)
                         : device_fill(all->device, all->spaces[space], NULL, 0, bytes, err)))) {
            return fail_within(err, "%s", SPACES[space].name);
        }
    }
    return true;
}
