#include "fusion/folding.h"

#include "source/lexer.h"

#include <fnmatch.h>
#include <string.h>

/* Clang objects to an implicit conversion only where it may lose digits, so doubles become floats.
 */
static const char before[] =
    "#pragma clang diagnostic error \"-Wimplicit-int-float-conversion\"\n"
    "#define double float\n#define double2 float2\n#define double3 float3\n"
    "#define double4 float4\n#define double8 float8\n#define double16 float16\n";

/* A compiler that does not object to this one cannot vouch for the rest. */
static const char after[] = "\nfloat clr_converts(int clr_whole) { return clr_whole; }\n";

static bool is_spelt(token t, const char *pattern) {
    char spelling[64];
    token_spell(t, spelling, sizeof spelling);
    return t.kind == TOKEN_NAME && fnmatch(pattern, spelling, FNM_EXTMATCH) == 0;
}

/* Of five tokens, whether the middle three are a cast to a real, or to what may stand for one. */
static bool is_cast(const token t[5]) {
    bool has_operand = t[4].kind == TOKEN_NAME || token_is(t[4], "(");
    if (!token_is(t[1], "(") || t[2].kind != TOKEN_NAME || !token_is(t[3], ")") || !has_operand) {
        return false;
    }
    bool follows_a_function = t[0].kind == TOKEN_NAME && !token_is(t[0], "return")
                              && (!t[1].in_directive || !t[1].after_space);
    return !follows_a_function
           && !is_spelt(t[2], "@(?(u)@(char|short|int|long)*([0-9])|@(float|double)+([0-9])|"
                              "size_t|ptrdiff_t|unsigned|bool|void)");
}

static bool converts_openly(const char *source) {
    lexer l = lexer_start(source, strlen(source));
    token last[5] = {0};
    do {
        memmove(last, last + 1, sizeof last - sizeof *last);
        last[4] = lexer_next(&l);
    } while (last[4].kind != TOKEN_END && !is_cast(last)
             && !is_spelt(last[4], "@(convert_@(float|double|half)*|pown|rootn|ldexp)"));
    return last[4].kind != TOKEN_END;
}

bool folding_may_reach_reals(const char *source, const char *options, device *d) {
    if (converts_openly(source)) {
        return true;
    }
    arena a = {0};
    device_program *program = NULL;
    const char *log = "";
    error ignored;
    bool built = device_build(d, arena_printf(&a, "%s%s%s", before, source, after),
                              arena_printf(&a, "%s -cl-single-precision-constant", options),
                              &program, &log, &ignored);
    arena_free(&a);
    const char *first = strstr(log, "error:");
    return built || first == NULL || strstr(first, "implicit conversion") == NULL
           || strstr(first + 1, "error:") != NULL;
}
