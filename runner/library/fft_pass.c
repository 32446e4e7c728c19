#include "library/fft_pass.h"

#include "base/checked.h"
#include "base/units.h"
#include "bind/range.h"
#include "library/fft_task.h"

#define WARMING_GROUPS_PER_CORE 8

static bool lines_are_equal(const fft_lines *a, const fft_lines *b) {
    return a->outer == b->outer && a->length == b->length && a->inner == b->inner
           && a->is_double == b->is_double && a->is_real == b->is_real
           && a->is_inverse == b->is_inverse;
}

bool fft_check_piece(uint64_t bytes, const device_facts *facts, error *err) {
    return bytes <= facts->largest_buffer_bytes
           || fail(err, ERROR_REFUSED,
                   "it needs %s of workspace in one piece, and %s allows %s; transform less at "
                   "once, or choose lengths with no prime factor above 13",
                   format_bytes(bytes).text, facts->name,
                   format_bytes(facts->largest_buffer_bytes).text);
}

static bool build(fft_pass *pass, const fft_recipe *recipe, device *d, arena *a, error *err) {
    pass->launch_count = recipe->launch_count;
    pass->launches =
        (void *)arena_copy(a, recipe->launches, recipe->launch_count * sizeof(fft_launch));
    pass->temporary_bytes = recipe->temporary_bytes;
    pass->table_count = recipe->table_count;
    pass->table_bytes =
        (void *)arena_copy(a, recipe->table_bytes, recipe->table_count * sizeof(uint64_t));
    pass->memory = ARENA_ARRAY(a, device_memory *, FFT_FIRST_TABLE + recipe->table_count);
    pass->kernels = ARENA_ARRAY(a, device_kernel *, recipe->launch_count);
    bool ok = true;
    for (uint32_t i = 0; ok && i < recipe->launch_count; i++) {
        ok = fft_kernel_build(d, recipe->sources[i], FFT_KERNEL_NAME, &pass->kernels[i], err);
    }
    return ok;
}

bool fft_pass_open(fft_pass **list, const fft_lines *lines, device *d, arena *a, fft_pass **out,
                   error *err) {
    for (*out = *list; *out != NULL; *out = (*out)->next) {
        if (lines_are_equal(&(*out)->lines, lines)) {
            return true;
        }
    }
    arena scratch = {0};
    fft_recipe recipe;
    fft_pass *pass = ARENA_NEW(a, fft_pass);
    *pass = (fft_pass){.lines = *lines, .next = *list};
    bool ok = fft_recipe_make(lines, device_facts_of(d), &scratch, &recipe, err)
              && fft_check_piece(recipe.temporary_bytes, device_facts_of(d), err)
              && build(pass, &recipe, d, a, err);
    arena_free(&scratch);
    if (ok) {
        *out = *list = pass;
    }
    return ok;
}

static bool launch(const fft_pass *pass, device *d, uint32_t index, const launch_range *range,
                   error *err) {
    const fft_launch *l = &pass->launches[index];
    for (uint32_t i = 0; i < l->argument_count; i++) {
        if (!device_set_memory(pass->kernels[index], i, pass->memory[l->arguments[i]], err)) {
            return false;
        }
    }
    return device_launch(d, pass->kernels[index], range, err);
}

bool fft_pass_run(fft_pass *pass, device *d, device_memory *from, device_memory *to,
                  device_memory *temporary, error *err) {
    pass->memory[FFT_INPUT] = from;
    pass->memory[FFT_OUTPUT] = to;
    pass->memory[FFT_TEMPORARY] = temporary;
    bool ok = true;
    for (uint32_t i = 0; ok && i < pass->launch_count; i++) {
        ok = pass->launches[i].fills_table || launch(pass, d, i, &pass->launches[i].range, err);
    }
    return ok;
}

/* Warming up --------------------------------------------------------------------------------- */

static uint64_t argument_bytes(const fft_pass *pass, uint32_t argument) {
    switch (argument) {
    case FFT_INPUT: return fft_side_bytes(&pass->lines, fft_input_side(&pass->lines));
    case FFT_OUTPUT: return fft_side_bytes(&pass->lines, fft_output_side(&pass->lines));
    case FFT_TEMPORARY: return pass->temporary_bytes;
    default: return pass->table_bytes[argument - FFT_FIRST_TABLE];
    }
}

/* Each of a CPU driver's threads keeps the stack that a group took, which may be megabytes. So that
 * this is measured, there are groups enough for them all. */
static launch_range warming_range(const launch_range *whole, const device_facts *facts) {
    launch_range range = range_least_of_variant(*whole, facts);
    uint64_t wanted = max_u64(facts->compute_units, 1) * WARMING_GROUPS_PER_CORE;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t enough = min_u64(whole->global[axis], wanted * range.local[axis]);
        range.global[axis] = max_u64(range.global[axis], enough);
        wanted = divide_up(wanted, range.global[axis] / range.local[axis]);
    }
    return range;
}

/* No index comes from the data, so the memory need not be cleared, and little of it is touched. */
bool fft_pass_warm(fft_pass *pass, device *d, error *err) {
    for (uint32_t i = 0; i < pass->launch_count; i++) {
        const fft_launch *l = &pass->launches[i];
        bool ok = true;
        for (uint32_t k = 0; ok && k < l->argument_count; k++) {
            ok = device_allocate(d, argument_bytes(pass, l->arguments[k]), false,
                                 &pass->memory[l->arguments[k]], err);
        }
        launch_range range = warming_range(&l->range, device_facts_of(d));
        if (!ok || !launch(pass, d, i, &range, err) || !device_drain(d, err)) {
            return false;
        }
        device_release_memory(d);
    }
    return true;
}

/* Tables ------------------------------------------------------------------------------------- */

typedef struct {
    fft_pass *pass;
    device *device;
    uint32_t writes;
} filling;

static bool fill_table(void *context, uint32_t table, const void *bytes, error *err) {
    filling *f = context;
    const fft_pass *pass = f->pass;
    bool ok = pass->table_bytes[table] == 0
              || (device_drain(f->device, err)
                  && device_upload(f->device, pass->memory[FFT_FIRST_TABLE + table],
                                   pass->table_bytes[table], bytes, err));
    f->writes++;
    for (uint32_t i = 0; ok && pass->launches[i].fills_table; i++) {
        const fft_launch *l = &pass->launches[i];
        ok = l->writes_before != f->writes || launch(pass, f->device, i, &l->range, err);
    }
    return ok;
}

bool fft_pass_fill_tables(fft_pass *pass, device *d, error *err) {
    return fft_recipe_write_tables(&pass->lines, device_facts_of(d), fill_table,
                                   &(filling){.pass = pass, .device = d}, err)
           && device_drain(d, err);
}
