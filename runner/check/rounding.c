#include "check/rounding.h"

#include "base/text.h"
#include "source/lexer.h"

#include <fnmatch.h>
#include <string.h>

/* How far the function may be off, as an exponent of 2; 0 for one that is exact. */
static int error_exponent(token name) {
    static const char rough[] =
        "@(native_@(cos|divide|exp?(2|10)|log?(2|10)|powr|recip|?(r)sqrt|sin|tan)|"
        "half_@(cos|divide|exp?(2|10)|log?(2|10)|powr|recip|?(r)sqrt|sin|tan)|"
        "fast_@(distance|length|normalize))";
    static const char fine[] =
        "@(?(a)@(sin|cos|tan)?(h|pi)|atan2?(pi)|sincos|exp?(2|10|m1)|log?(2|10|1p)|"
        "pow?(n|r)|rootn|?(r)sqrt|cbrt|hypot|erf?(c)|[lt]gamma|mad|mix|smoothstep|"
        "dot|cross|length|distance|normalize|degrees|radians)";
    char spelling[32];
    token_spell(name, spelling, sizeof spelling);
    return fnmatch(rough, spelling, FNM_EXTMATCH) == 0  ? -10
           : fnmatch(fine, spelling, FNM_EXTMATCH) == 0 ? -20
                                                        : 0;
}

/* `sin(x)` becomes `((1 + 0x1p-20f) * sin(x))`. After a type or `define`, a name is not called. */
static const char *changed_text(const char *source, bool upward, arena *a) {
    text out = {.arena = a};
    text opened = {.arena = a}; /* for each open parenthesis, whether it is such a call's */
    text_add(&out, "#pragma OPENCL FP_CONTRACT OFF\n");
    const char *copied = source;
    token previous = {0};
    bool is_changed = false;
    lexer l = lexer_start(source, strlen(source));
    for (token t = lexer_next(&l); t.kind != TOKEN_END; previous = t, t = lexer_next(&l)) {
        text_add_bytes(&out, copied, (size_t)(t.start - copied));
        copied = t.start;
        lexer ahead = l;
        if (t.kind == TOKEN_NAME && (previous.kind != TOKEN_NAME || token_is(previous, "return"))
            && token_is(lexer_next(&ahead), "(") && error_exponent(t) != 0) {
            text_printf(&out, "((1 %c 0x1p%df) * ", upward ? '+' : '-', error_exponent(t));
            is_changed = true;
        } else if (token_is(t, "(")) {
            text_add(&opened, is_changed ? "y" : "n");
            is_changed = false;
        } else if (token_is(t, ")") && opened.length > 0 && opened.bytes[--opened.length] == 'y') {
            text_add(&out, ")");
        }
    }
    text_add(&out, copied);
    return text_string(&out);
}

program_source rounding_changed(const program_source *source, const device_facts *facts,
                                bool upward, arena *a) {
    static const char *const relaxing[] = {"-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations",
                                           "-cl-finite-math-only", "-cl-mad-enable",
                                           "-cl-denorms-are-zero"};
    /* Only a GPU divides inexactly. */
    char *options = arena_printf(
        a, "%s -w%s", source->options,
        facts->kind == DEVICE_KIND_GPU && upward ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
    for (size_t i = 0; i < COUNT_OF(relaxing); i++) {
        for (char *at = options; (at = strstr(at, relaxing[i])) != NULL;) {
            memset(at, ' ', strlen(relaxing[i]));
        }
    }
    program_source changed = *source;
    changed.text = source->text[0] != '\0' ? changed_text(source->text, upward, a) : "";
    changed.options = options;
    program_source *programs = ARENA_ARRAY(a, program_source, source->program_count);
    for (uint32_t i = 0; i < source->program_count; i++) {
        programs[i] = rounding_changed(&source->programs[i], facts, upward, a);
    }
    changed.programs = programs;
    return changed;
}
