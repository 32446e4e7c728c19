#include "fusion/folding.h"
#include "fusion/straight.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

typedef struct {
    const char *body, *before, *options;
} sample;

static const kernel_list kernels = {(const char *[]){"k"}, 1};

static program_source source_of(sample s, arena *a) {
    return (program_source){
        .text = arena_printf(
            a,
            "%s\nkernel void k(global const float *u, global float *v, global int *w, int n, "
            "float a) {\nint i = get_global_id(0);\n%s\n}\n",
            s.before ? s.before : "", s.body),
        .options = s.options ? s.options : ""};
}

static bool is_harmless(sample s, folding_terms terms) {
    arena a = {0};
    program_source source = source_of(s, &a);
    bool harmless = folding_is_harmless(&source, kernels, terms);
    arena_free(&a);
    return harmless;
}

static bool is_straightened(sample s) {
    arena a = {0};
    program_source source = source_of(s, &a);
    straight_code code;
    bool straightened = straighten(&source, kernels, &a, &code);
    arena_free(&a);
    return straightened;
}

static void reals_that_come_from_data_alone_are_accepted(void **state) {
    (void)state;
    static const sample samples[] = {
        {.body = "v[i] = u[i] + a * (u[i - 1] + u[(i + 1) % n] - 2 * u[i]);"},
        {.body = "if (i == 0 || i == n - 1) { v[i] = 0.0f; return; } else v[i] = u[i];"},
        {.body = "float b = u[i], c = sqrt(b) / 3; c *= 0.5f; if (c > 1e-3f && i > 2) v[i] = "
                 "fmax(c, b);"},
        {.body =
             "float s = u[0];\n#pragma unroll\nfor (int j = 0; j < n; j++) s += u[j]; v[i] = s;"},
        {.body = "float2 p = (float2)(a); v[i] = p.x * p.y;"},
        {.body = "w[i] = mixed(i > 3 ? n : 0xE) ^ w[i];",
         .before = "uint mixed(uint x) { return x >> 3; }"},
        {.body = "v[i] = RATE * u[i + N];", .before = "#define RATE (1.0f / 3)\n#define N 7"},
        {.body = "v[i] = u[i];",
         .before = "constant float T[2] = {1, 2}; float other(int j) { return T[j]; }"},
        {.body = "real c = u[AT(i, 1)]; v[i] = flux(i > 0 ? u[i - 1] : c, c) * 0.5f + c;",
         .before = "typedef float real;\n#define AT(x, y) ((y) * n + (x))\n"
                   "real flux(real left, real right) { return right - left; }"},
        {.body = "global pair *p = &((global pair *)w)[i]; p->second += p->first * n;",
         .before = "typedef struct { int first, second; } pair;"},
        {.body = "const float g = 9.81f; point p = {u[i], a}; v[i] = g * 0.5f + moved(p).x;",
         .before = "typedef struct { float x, y; } point;\n"
                   "point moved(point p) { p.x += sin(p.y); return p; }"},
        {.body = "real c = u[i]; v[i] = G * c + pow(c, 2.5f) * M_PI_F;",
         .before = "#ifdef cl_khr_fp64\ntypedef double real;\n#else\ntypedef float real;\n#endif\n"
                   "#ifndef G\n#define G (i > 0 ? 0.1f : 0.3f)\n#endif",
         .options = "-DG=9.81f"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        if (!is_harmless(samples[i], FOLDING_BY_EXPRESSION)
            || !is_harmless(samples[i], FOLDING_ANY_COMPILER)) {
            fail_msg("refused: %s", samples[i].body);
        }
    }
}

static void a_known_real_may_meet_data_where_fusing_goes_by_expression(void **state) {
    (void)state;
    static const sample samples[] = {
        {.body = "v[i] = n * a + u[i];"},
        {.body = "v[i] = convert_float(n) * a - get_global_size(0);"},
        {.body = "float h = 1.0f / n; v[i] = u[i] + a * (u[i - 1] - u[i]) / (h * h);"},
        {.body = "float left = i > 0 ? u[i - 1] : 0.0f; v[i] = 0.25f * left + u[i];"},
        {.body = "float s = 0; for (int j = 0; j < n; j++) s += u[j]; v[i] = s * 0.3f + a;"},
        {.body = "float r = (w[i] >> 8) * 0x1p-24f; v[i] += a * r;"},
        {.body = "float4 k = (float4)(a, u[i], a, 0); v[i] = (0.5f * k + a).w;"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        if (!is_harmless(samples[i], FOLDING_BY_EXPRESSION)
            || is_harmless(samples[i], FOLDING_ANY_COMPILER)) {
            fail_msg("misjudged: %s", samples[i].body);
        }
    }
}

static void a_stored_literal_may_not_be_carried_to_a_product(void **state) {
    (void)state;
    sample wall = {.body = "v[i] = i == 0 ? 0.3f : u[i] * 0.7f + a;"};
    sample cold_wall = {.body = "v[i] = i == 0 ? 0 : u[i] * 0.7f + a;"};
    assert_true(is_harmless(wall, FOLDING_BY_EXPRESSION));
    assert_false(is_harmless(wall, FOLDING_ACROSS_KERNELS));
    assert_true(is_harmless(cold_wall, FOLDING_ACROSS_KERNELS));
}

static void every_way_from_an_integer_to_a_rounding_is_refused(void **state) {
    (void)state;
    static const sample samples[] = {
        {.body = "v[i] = n * 0.37f + a;"},
        {.body = "float h = 1.7f; v[i] = h * h - n;"},
        {.body = "float c = n; c -= -(H * 9.7f); v[i] = c;", .before = "constant float H = 0.3f;"},
        {.body = "short m = n; v[i] = a - (m * 0.37f);"},
        {.body = "v[i] += get_global_size(0) * 0.37f;"},
        {.body = "v[i] = convert_float(n) * 0.37f + a;"},
        {.body = "v[i] = as_float(n) * a;"},
        {.body = "w[i] = native_sqrt(n) * n + w[i];"},
        {.body = "w[i] = n * 1e3 + w[i];"},
        {.body = "w[i] = n * M_PI_F + w[i];"},
        {.body = "v[i] = T[n] * T[n] + a;", .before = "constant float T[2] = {0.1f, 0.3f};"},
        {.body = "{ float T = a; } v[i] = T[n] * T[n] + a;",
         .before = "constant float T[2] = {0.1f, 0.3f};"},
        {.body = "float t[2] = {a, 0.3f}; v[i] = t[n] * 0.7f + a;"},
        {.body = "float t[2]; t[0] = 0.3f; v[i] = t[n] * 0.7f + a;"},
        {.body = "float c = n ? 0.1f : a; v[i] = c * c + a;"},
        {.body = "float c = a; if (n) c = 0.3f; v[i] = c * c + a;"},
        {.body = "float b = a, c = 0.3f; if (n) b = c; v[i] = b * b + a;"},
        {.body = "if (n) a = 0.3f; v[i] = a * a + u[i];"},
        {.body = "float c = a; if (n) c = (a, 0.3f); v[i] = c * c + a;"},
        {.body = "float c = a; if (n && (c = 0.3f) > a) v[i] = c * c + a;"},
        {.body = "float b, c = a; if (n) b = c = 0.3f; v[i] = c * c + a;"},
        {.body = "v[0] = 0.3f; v[1] = v[n] * 0.7f + a;"},
        {.body = "global float *p = v; p[0] = 0.3f; v[1] = v[n] * 0.7f + a;"},
        {.body = "float c = a; if (n) c =\n#if 0\na\n#else\n0.3f\n#endif\n; v[i] = c * c + a;"},
        {.body = "w[i] = f(n) * f(n) + w[i];", .before = "float f(int j) { return 0.3f; }"},
        {.body = "w[i] = f(n);",
         .before = "int g(int j) { return j * 0.3f + 1; } int f(int j) { return g(j); }"},
        {.body = "v[i] = H * H + a;", .before = "#define H (1.0f / n)"},
        {.body = "real c = n; w[i] = c * c + w[i];", .before = "typedef float real;"},
        {.body = "long c = n; w[i] = c * c + w[i];", .before = "#define long float"},
        {.body = "long c = n; w[i] = c * c + w[i];", .options = "-D long=float"},
        {.body = "v[i] = a + (float)(true ? n * 0.37f : a);"},
        {.body = "v[i] = exp(n * 0.37f) + a;"},
        {.body = "v[i] = pow(a, n ? 2.0f : 0.5f);"},
        {.body = "float c = n ? 0 : a; v[i] = (c + 0.3f) * 0.7f + a;"},
        {.body = "float c = n ? 0 : a; v[i] = cos(c) * 0.3f * 0.7f + a;"},
        {.body = "float c = n ? 0 : a; c++; v[i] = c * 0.3f * 0.7f + a;"},
        {.body = "float c = a; if (c == 0.3f || !n) v[i] = c * 0.7f + a;"},
        {.body = "float c = 0.1f, *p = &c; if (n) *p = a; v[i] = c * 0.7f + a;"},
        {.body = "float4 k = (float4)(a, a, a, 0.3f); v[i] = (0.7f * k + a).w;"},
        {.body = "*(global int *)v = n; v[1] = v[0] * 0.7f + a;"},
        {.body = "global float *p = n ? v : v + 1; *p = 0.3f; v[2] = v[n] * 0.7f + a;"},
        {.body = "v[i] = f(n, a);", .before = "float f(float h, float x) { return h * h + x; }"},
        {.body = "float c = a; if (n) set(&c); v[i] = c * c + a;",
         .before = "void set(float *p) { *p = 0.3f; }"},
        {.body = "box b = {n}; v[i] = b.x * 0.7f + a;",
         .before = "typedef struct { float x; } box;"},
        {.body = "box b; b.bits = n; v[i] = b.x * 0.7f + a;",
         .before = "typedef union { int bits; float x; } box;"},
        {.body = "v[i] = fmax(a, a) * 0.7f + a;",
         .before = "__attribute__((overloadable)) float fmax(float x, float y) { return 0.3f; }"},
        {.body = "v[i] = H * 0.7f + a;",
         .before = "#ifdef cl_khr_fp16\n#define H n\n#else\n#define H a\n#endif"},
        {.body = "v[i] = H * 0.7f + a;", .before = "#define H a\n#undef H\n#define H n"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        if (is_harmless(samples[i], FOLDING_BY_EXPRESSION)) {
            fail_msg("accepted: %s", samples[i].body);
        }
    }
}

static void a_constant_product_of_vectors_is_not_written_out(void **state) {
    (void)state;
    static const sample samples[] = {
        {.body = "v[i] = ((float2)(0.3f) * 0.01f + (float2)(u[i]) * a).x;"},
        {.body = "const float2 g = (float2)(0, -9.81f), h = -g; float2 p = u[i]; "
                 "v[i] = (h * 0.01f + p * a).y;"},
        {.body = "float2 p = u[i]; v[i] = (G * (N ? 0.1f : a) + p * a).y;",
         .before = "constant const float2 G = (float2)(0, -9.81f); enum { N = 1 };"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        if (is_straightened(samples[i])) {
            fail_msg("written out: %s", samples[i].body);
        }
    }
    assert_true(is_straightened((sample){
        .body = "const float2 g = (float2)(0, -9.81f), p = u[i]; v[i] = (g * a + p * 0.5f).y;"}));
}

static void a_source_is_not_written_out_where_its_words_could_mean_more(void **state) {
    (void)state;
    sample s = {.body = "w[i] = abs(w[i]) + SALT;", .before = "constant int SALT = 4;"};
    assert_true(is_straightened(s));
    s.before = "constant int SALT = __LINE__;";
    assert_false(is_straightened(s));
    s.before = "constant int SALT = 4;\n#ifndef abs\n#define abs(x) ((x) < 0 ? -(x) : (x))\n#endif";
    assert_false(is_straightened(s));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_that_come_from_data_alone_are_accepted),
        cmocka_unit_test(a_known_real_may_meet_data_where_fusing_goes_by_expression),
        cmocka_unit_test(a_stored_literal_may_not_be_carried_to_a_product),
        cmocka_unit_test(every_way_from_an_integer_to_a_rounding_is_refused),
        cmocka_unit_test(a_constant_product_of_vectors_is_not_written_out),
        cmocka_unit_test(a_source_is_not_written_out_where_its_words_could_mean_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
