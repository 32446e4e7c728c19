/* A reduction gives the same bytes whatever kind of device does it. The one real device is opened
 * under several descriptions, each of which gets its own form of the kernels. */
#include "library/builtin.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ROWS = 70001, COLUMNS = 5, COUNT = ROWS * COLUMNS, MOST_RESULTS = ROWS };

#define SUCCEEDS(call)                                                                             \
    do {                                                                                           \
        if (!(call)) {                                                                             \
            fail_msg("%s", err.message);                                                           \
        }                                                                                          \
    } while (0)

static view axis_of(uint64_t extent, int64_t stride) {
    return (view){.shape = {1, {extent}}, .stride = {stride}};
}

static extract sum_of(view kept, view along) {
    return (extract){REDUCE_SUM, SCALAR_DOUBLE, SCALAR_DOUBLE, .kept = kept, .along = along};
}

/* Their sizes differ so much that another order rounds differently. */
static double *rough_terms(arena *a) {
    double *terms = ARENA_ARRAY(a, double, COUNT);
    for (int i = 0; i < COUNT; i++) {
        terms[i] = ldexp(sin(i), i * 7 % 41);
    }
    return terms;
}

static double **sums_on(const device_facts *facts, const job *j, const double *terms, arena *a) {
    error err;
    device *d = NULL;
    builtins *b = NULL;
    extract_order order = {0};
    double **sums = ARENA_ARRAY(a, double *, j->output_count);
    SUCCEEDS(device_open(facts, a, &d, &err) && builtins_open(j, d, a, &b, &err)
             && device_allocate(d, COUNT * sizeof *terms, false, &order.from, &err)
             && device_allocate(d, MOST_RESULTS * sizeof *terms, false, &order.to, &err)
             && device_allocate(d, builtins_workspace_bytes(j), false, &order.workspace, &err)
             && device_upload(d, order.from, COUNT * sizeof *terms, terms, &err));
    for (uint32_t i = 0; i < j->output_count; i++) {
        order.how = &j->outputs[i].how;
        order.count = shape_count(&order.how->kept.shape);
        sums[i] = ARENA_ARRAY(a, double, order.count);
        SUCCEEDS(builtins_extract(b, &order, &err)
                 && device_read_later(d, order.to, 0, order.count * sizeof *terms, sums[i], &err)
                 && device_drain(d, &err));
    }
    device_close(d);
    return sums;
}

static void assert_near_exact(const extract *how, const double *terms, const double *sums) {
    for (int64_t r = 0; r < (int64_t)shape_count(&how->kept.shape); r++) {
        long double exact = 0;
        long double size = 0;
        for (int64_t i = 0; i < (int64_t)how->along.shape.extent[0]; i++) {
            double term = terms[r * how->kept.stride[0] + i * how->along.stride[0]];
            exact += term;
            size += fabs(term);
        }
        assert_true(fabsl(sums[r] - exact) <= 1e-14L * size);
    }
}

static void sums_are_the_same_on_a_cpu_and_on_gpus(void **state) {
    (void)state;
    const job_output outputs[] = {
        {.how = sum_of(axis_of(1, 0), axis_of(COUNT, 1))},
        {.how = sum_of(axis_of(COLUMNS, 1), axis_of(ROWS, COLUMNS))},
        {.how = sum_of(axis_of(ROWS, COLUMNS), axis_of(COLUMNS, 1))},
        {.how = sum_of(axis_of(350, 1000), axis_of(1000, 1))},
        {.how = sum_of(axis_of(1000, 1), axis_of(350, 1000))},
    };
    const job j = {.outputs = outputs, .output_count = COUNT_OF(outputs)};
    error err;
    arena a = {0};
    device_facts *facts = ARENA_ARRAY(&a, device_facts, LIMIT_DEVICES);
    uint32_t count = 0;
    SUCCEEDS(device_list(facts, &count, &err));
    if (!facts->has_double) {
        skip();
    }
    const double *terms = rough_terms(&a);
    facts->kind = DEVICE_KIND_CPU;
    double **on_cpu = sums_on(facts, &j, terms, &a);
    for (uint32_t i = 0; i < j.output_count; i++) {
        assert_near_exact(&outputs[i].how, terms, on_cpu[i]);
    }
    facts->kind = DEVICE_KIND_GPU;
    for (facts->max_group_items = 256; facts->max_group_items >= 32; facts->max_group_items /= 8) {
        double **on_gpu = sums_on(facts, &j, terms, &a);
        for (uint32_t i = 0; i < j.output_count; i++) {
            assert_memory_equal(on_gpu[i], on_cpu[i],
                                shape_count(&outputs[i].how.kept.shape) * sizeof(double));
        }
    }
    arena_free(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sums_are_the_same_on_a_cpu_and_on_gpus)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
