#include "fusion/folding.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

typedef struct {
    const char *body, *before, *options;
} sample;

static bool is_harmless(sample s) {
    arena a = {0};
    program_source source = {
        .text = arena_printf(
            &a,
            "%s\nkernel void k(global const float *u, global float *v, global int *w, int n, "
            "float a) {\nint i = get_global_id(0);\n%s\n}\n",
            s.before ? s.before : "", s.body),
        .options = s.options ? s.options : ""};
    bool harmless = folding_is_harmless(scan_source(source.text, source.options, &a), &source, "k");
    arena_free(&a);
    return harmless;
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
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        if (!is_harmless(samples[i])) {
            fail_msg("refused: %s", samples[i].body);
        }
    }
}

static void every_way_from_an_integer_to_a_real_is_refused(void **state) {
    (void)state;
    static const sample samples[] = {
        {.body = "v[i] = n * 0.37f + a;"},
        {.body = "short m = 3; v[i] = m * a;"},
        {.body = "v[i] = get_global_size(0) * a;"},
        {.body = "v[i] = convert_float(n) * a;"},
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
         .before = "int g(int j) { return j * 0.3f; } int f(int j) { return g(j); }"},
        {.body = "v[i] = H * H + a;", .before = "#define H (1.0f / n)"},
        {.body = "real c = n; w[i] = c * c + w[i];", .before = "typedef float real;"},
        {.body = "long c = n; w[i] = c * c + w[i];", .before = "#define long float"},
        {.body = "long c = n; w[i] = c * c + w[i];", .options = "-D long=float"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        if (is_harmless(samples[i])) {
            fail_msg("accepted: %s", samples[i].body);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_that_come_from_data_alone_are_accepted),
        cmocka_unit_test(every_way_from_an_integer_to_a_real_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
