#include "source/scan.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define BARRIER "barrier(CLK_GLOBAL_MEM_FENCE);"
#define OTHER "kernel void other(global int *a) { " BARRIER " }\n"

static bool reaches(const char *source, const char *options, trait wanted) {
    arena a = {0};
    bool found = scan_kernel(scan_source(source, options, &a), "k").words[wanted] != NULL;
    arena_free(&a);
    return found;
}

static void expect_group(const char *const *sources, size_t count, bool observed) {
    for (size_t i = 0; i < count; i++) {
        arena a = {0};
        if (scan_observes_group(scan_source(sources[i], "", &a), "k") != observed) {
            fail_msg("misjudged:\n%s", sources[i]);
        }
        arena_free(&a);
    }
}

static void finds_the_group_however_it_is_hidden(void **state) {
    (void)state;
    const char *const sources[] = {
        "kernel void k(local int *a) {}",
        "__attribute__((reqd_work_group_size(8, 1, 1))) kernel void k() {}",
        "int g(); int f() { return g(); } kernel void k() { f(); } int g() { " BARRIER " }",
        "#define A B\n#define B get_local_id(0)\nkernel void k() { A; }",
        "kernel void k() { get_loc\\\nal_id(0); }",
        "#define CAT(a, b) a##b\nkernel void k() { CAT(get_local, _id)(0); }",
        "#define CALL(f, x) f(x)\nvoid g(int x) { " BARRIER " } kernel void k() { CALL(g, 1); }",
        "void g() { " BARRIER " } kernel void k() { (g)(); }",
        "#define MAKE(f) void f() { " BARRIER " }\nMAKE(g)\nvoid h() {}\nkernel void k() { g(); }",
        "#define MAKE void g() { " BARRIER " }\nMAKE\nvoid h() {}\nkernel void k() { g(); }",
        "#define f g\nvoid f() { " BARRIER " }\nkernel void k() { g(); }",
        "#define END }\nvoid f() { END void g() { " BARRIER " } kernel void k() { g(); }",
        "#if A\nvoid f() {\n#else\nvoid g() {\n#endif\n" BARRIER " } kernel void k() { g(); }",
        "#if A\nvoid f()\n#else\nint x; void g()\n#endif\n{ " BARRIER " } kernel void k() { f(); }",
        "#if A\nvoid f() {}\n#else\nvoid f() { " BARRIER " }\n#endif\nkernel void k() { f(); }",
        "typedef local int *p; kernel void k(p a) {}",
        "#define NAME k\nkernel void NAME() { " BARRIER " }",
        "#include HEADER\nkernel void k() {}",
    };
    expect_group(sources, COUNT_OF(sources), true);
    assert_true(reaches("kernel void k() { ID(0); }", "-w -D ID=get_group_id", TRAIT_GROUP));
}

static void keeps_other_kernels_apart(void **state) {
    (void)state;
    const char *const sources[] = {
        OTHER "kernel void k() { /* barrier */ char *s = \"local\"; int local_sum; }",
        OTHER "kernel void k(global int *other) { other[0] = min(other[1], 2); }",
        "#define CAT(a, b) a##b\n#define SYNC " BARRIER "\nkernel void k() {}",
        "void f(local int *a); typedef struct { int a; } s; constant int t[] = {1};" OTHER
        "kernel void k(s a) {\n#ifdef A\n if (1) { }\n#endif\n}",
    };
    expect_group(sources, COUNT_OF(sources), false);
}

static void tells_built_ins_from_similar_names(void **state) {
    (void)state;
    assert_true(reaches("kernel void k() { atomic_inc(a); }", "", TRAIT_SHARING));
    assert_true(reaches("kernel void k() { atom_add(a, 1); }", "", TRAIT_SHARING));
    assert_false(reaches("kernel void k(int atom_count, int atomic_mass) {}", "", TRAIT_SHARING));
    assert_true(reaches("void f() { printf(\"\"); } kernel void k() { f(); }", "", TRAIT_PRINTING));
    assert_true(reaches("global int count; kernel void k() {}", "", TRAIT_HIDDEN));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_group_however_it_is_hidden),
        cmocka_unit_test(keeps_other_kernels_apart),
        cmocka_unit_test(tells_built_ins_from_similar_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
