/* Random formulas, many of which fail somewhere: a column must fail where one of its elements does,
 * and otherwise have their bytes. */
#include "base/text.h"
#include "expr/expr_columns.h"
#include "expr/expr_compile.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define FORMULAS 30000

/* Each is a list of choices between semicolons. In a pattern, @ stands for an operand. */
static const char LEAVES[] =
    "i0;i1;i0;i1;i0;i1;(i1-2);(i1%2);(i0*0.3-1);(i1/4);0;1;2;3;-1;-7;8;61;0.5;"
    "-0.0;2.0;1e38;1e308;2**31;2**52;2**61;2**62;-2**63;2**63;(2**53+i1)";
static const char PATTERNS[] =
    "@+@;@-@;@*@;@/@;@//@;@%@;@**@;@**2;@<<@;@>>@;@&@;@|@;@^@;@==@;@!=@;@<@;@<=@;@>@;@>=@;@<@<=@;"
    "@!=@>@>=@;@ and @;@ or @;@ if @ else @;@ if @ else @;-@;~@;not @;min(@,@);max(@,@,@);abs(@);"
    "round(@);floor(@);ceil(@);round_up(@,@);sqrt(@);exp(@);log(@);sin(@);cos(@);tanh(@);isnan(@);"
    "atan2(@,@);pow(@,@)";

static uint32_t below(uint32_t limit, unsigned *seed) {
    return (uint32_t)rand_r(seed) % limit;
}

static void write_formula(text *out, uint32_t depth, unsigned *seed) {
    const char *list = depth == 0 ? LEAVES : PATTERNS, *at = list;
    uint32_t choices = 1;
    for (const char *c = list; *c; c++) {
        choices += *c == ';';
    }
    for (uint32_t skipped = below(choices, seed); skipped > 0; at++) {
        skipped -= *at == ';';
    }
    text_add(out, "(");
    for (; *at && *at != ';'; at++) {
        if (*at == '@') {
            write_formula(out, depth - 1 - (depth > 1 && below(3, seed) == 0), seed);
        } else {
            text_add_bytes(out, at, 1);
        }
    }
    text_add(out, ")");
}

static bool find_index(void *context, const char *name, expr_symbol *out, error *err) {
    (void)context;
    (void)err;
    if (strcmp(name, "i0") == 0 || strcmp(name, "i1") == 0) {
        *out = (expr_symbol){.is_known = true,
                             .push = {.opcode = PUSH_INDEX, .argument = name[1] == '1'}};
    }
    return true;
}

/* Gives whether the formula has values. */
static bool compare(const expr *e, unsigned *seed) {
    uint64_t row = 1 + below(12, seed), first = below(30, seed), got[COLUMN_LENGTH] = {0};
    uint32_t count = 1 + below(below(8, seed) ? 12 : COLUMN_LENGTH, seed);
    scalar_type type = below(2, seed) ? SCALAR_DOUBLE : below(SCALAR_TYPE_COUNT, seed);
    bool has_values =
        expr_eval_elements(e, &(shape){2, {1000, row}}, first, count, type, got, sizeof *got);
    uint32_t sound = 0;
    for (error err; sound < count; sound++) {
        int64_t indices[] = {(int64_t)((first + sound) / row), (int64_t)((first + sound) % row)};
        uint64_t wanted = 0;
        if (!expr_eval_scalar(e, &(expr_scope){.indices = indices}, type, &wanted, &err)) {
            break;
        }
        bool are_nan = isnan(number_as_real(scalar_load(type, &wanted)))
                       && isnan(number_as_real(scalar_load(type, &got[sound])));
        if (has_values && got[sound] != wanted && !are_nan) {
            fail_msg("%s differs as a %s", expr_text(e), scalar_name(type));
        }
    }
    if (has_values != (sound == count)) {
        fail_msg("%s fails in only one way as a %s", expr_text(e), scalar_name(type));
    }
    return has_values;
}

static void columns_equal_single_elements(void **state) {
    (void)state;
    uint32_t outcomes[2] = {0};
    for (unsigned n = 0, seed = 1; n < FORMULAS; n++) {
        arena a = {0};
        text formula = {.arena = &a};
        write_formula(&formula, 1 + n % 3, &seed);
        written_text written = {.bytes = text_string(&formula), .length = formula.length};
        expr_symbols symbols = {.find = find_index, .allowed = EXPR_USES_INDEX};
        const expr *e = NULL;
        error err;
        if (expr_compile(&written, &symbols, &(expr_emitter){.arena = &a}, &a, &e, &err)) {
            outcomes[compare(e, &seed)]++;
        }
        arena_free(&a);
    }
    assert_true(outcomes[false] > FORMULAS / 10 && outcomes[true] > FORMULAS / 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(columns_equal_single_elements)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
