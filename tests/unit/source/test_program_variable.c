/* What outlives a launch, what depends on the order of atomics, and where arrays may be large. */
#include "source/program_variable.h"
#include "source/scan.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void test_a_variable_that_may_change_is_named(void **state) {
    (void)state;
    static const char *const sources[] = {
        "global float x = 0; void f() { x += 1; }",
        "void g(int b) { b = 1; } int a, x; void f() { ++x; }",
        "void f() { static int x; x--; }",
        "void f() { if (1) { static global int a = 1, x[4]; x[a] = 2; } }",
        "global atomic_int x = ATOMIC_VAR_INIT(0); void f() { atomic_fetch_add(&x, 1); }",
        "float x[4][4]; void f() { g(x[1]); }",
        "struct s { int a[2]; } x; void f() { x.a[0] = 1; }",
        "struct s { int a[2]; }; struct s x; void f() { g(x.a); }",
        "global const float *x; void f(global float *u) { x = u; }",
        "#define BUMP(v) v++\nint x; void f() { BUMP(x); }",
        "#define KEPT static\nvoid f() { KEPT int x; (x) = 1; }",
        "#define COUNTER(x) global int x = 0\nCOUNTER(calls);",
        "#define T x\nint x; void f() { T = 1; }",
    };
    arena a = {0};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        const char *name = program_variable_find(sources[i], "-cl-std=CL2.0", &a);
        if (name == NULL || strcmp(name, "x") != 0) {
            fail_msg("%s in: %s", name != NULL ? name : "none", sources[i]);
        }
        assert_null(program_variable_find(sources[i], "-cl-std=CL1.2", &a));
    }
    arena_free(&a);
}

static void test_nothing_else_is(void **state) {
    (void)state;
    static const char *const sources[] = {
        "constant float x[2] = {1, 2}; void f() { g(x); }",
        "static const int x = 1; void f() { const static int y = 2; g(&x, &y); }",
        "global float x[2] = {1, 2}; void f(global float *u) { u[0] = x[1] * sin(x[0]); }",
        "typedef struct { int x; } t; typedef int y; void f(t s) { s.x = 1; y z = 1; z++; }",
        "static inline int f(int x) { int y = x; y++; return y; } void g() { int x; x = 1; }",
        "enum e { A = 1, B }; struct s; int f(global int *x); void g(struct s *x) { x = 0; }",
        "#define ARGS global float *x, global const int *y, int n\nvoid f(ARGS) { x[0] = 1; }",
        "#define INLINE static inline\nINLINE int f(int x) { int y; y = x; return y; }",
        "kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k() { int x; x = 1; }",
    };
    arena a = {0};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        const char *name = program_variable_find(sources[i], "-cl-std=CL3.0", &a);
        if (name != NULL) {
            fail_msg("%s in: %s", name, sources[i]);
        }
    }
    arena_free(&a);
}

static void test_traits_that_lie_in_a_use(void **state) {
    (void)state;
    static const struct {
        const char *source;
        trait asked;
        bool has_it;
    } cases[] = {
        {"void k() { int a = 1; if (a == 1) atomic_add(p, a); }", TRAIT_ORDERED, false},
        {"void k() { int a = (int)atomic_add(p, 1); }", TRAIT_ORDERED, true},
        {"void k() { if (atom_inc(p) == 0) f(); }", TRAIT_ORDERED, true},
        {"void k() { atomic_xchg(p, 1); }", TRAIT_ORDERED, true},
        {"int next() { return atomic_inc(p); } void k() { next(); }", TRAIT_ORDERED, true},
        {"#define NEXT atomic_inc(p)\nvoid k() { u[NEXT] = 1; }", TRAIT_ORDERED, true},
        {"#define COUNT atomic_inc(p)\nvoid k() { COUNT; }", TRAIT_ORDERED, false},
        {"void k() { float w[N]; }", TRAIT_ARRAY, true},
        {"void k() { float a, w[9][9]; }", TRAIT_ARRAY, true},
        {"typedef struct { int a[600]; } t; void k() { t s; }", TRAIT_ARRAY, true},
        {"constant int t[600]; void k() { float f[9]; return u[min(a, t[i])]; }", TRAIT_ARRAY,
         false},
    };
    arena a = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        reach_words found = scan_kernel(scan_source(cases[i].source, "", &a), "k");
        if ((found.words[cases[i].asked] != NULL) != cases[i].has_it) {
            fail_msg("wrong for: %s", cases[i].source);
        }
    }
    arena_free(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_variable_that_may_change_is_named),
        cmocka_unit_test(test_nothing_else_is),
        cmocka_unit_test(test_traits_that_lie_in_a_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
