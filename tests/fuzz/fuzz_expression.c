/* Compiles any text twice, with its names as constants and as vars. Folding must not change the
 * value, and no element may be read outside its buffer. */
#include "expr/expr_compile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of the names a to f; `u` is a float3[2, 5]. */
static const number VALUES[] = {{.integer = 0},       {.integer = 3},      {.integer = INT64_MIN},
                                {true, .real = -2.5}, {true, .real = NAN}, {true, .real = 1e300}};
enum { STORED_SCALARS = 2 * 5 * 4 };

static bool find(void *context, const char *name, expr_symbol *out, error *err) {
    (void)err;
    uint32_t index = (uint32_t)(name[0] - 'a');
    if (strcmp(name, "u") == 0) {
        *out = (expr_symbol){.is_known = true,
                             .push.opcode = READ_ELEMENT,
                             .type = {SCALAR_FLOAT, 3},
                             .shape = {2, {2, 5}}};
    } else if (name[1] == '\0' && index < COUNT_OF(VALUES)) {
        *out = (expr_symbol){.is_known = true,
                             .push = {*(opcode *)context, index, .constant = VALUES[index]}};
    }
    return true;
}

static void offer(void *context, suggestion *s) {
    (void)context;
    suggestion_offer(s, "u");
}

static bool read_scalar(void *context, uint32_t buffer, uint64_t index, number *out, error *err) {
    (void)context;
    (void)buffer;
    (void)err;
    if (index >= STORED_SCALARS || index % 4 == 3) {
        abort();
    }
    *out = integer_number((int64_t)index);
    return true;
}

static const expr *compile(const written_text *text, opcode names_as, arena *a) {
    expr_emitter emitter = {.arena = a};
    const expr *e = NULL;
    error err;
    const expr_symbols symbols = {
        .find = find, .offer = offer, .context = &names_as, .allowed = UINT32_MAX};
    return expr_compile(text, &symbols, &emitter, a, &e, &err) ? e : NULL;
}

static bool are_same(number a, number b) {
    return a.is_real == b.is_real
           && (a.integer == b.integer || (a.is_real && isnan(a.real) && isnan(b.real)));
}

static void compare(const expr *folded, const expr *plain) {
    expr_scope scope = {.vars = VALUES, .read_scalar = read_scalar};
    number a;
    number b;
    error err = {0};
    bool has_value = expr_eval(plain, &scope, &a, &err);
    expr_append_values(plain, &scope, &err);
    if (expr_eval(folded, &scope, &b, &err) != has_value || (has_value && !are_same(a, b))) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    arena a = {0};
    const char *copy = arena_copy(&a, bytes, size);
    written_text text = {.bytes = copy, .length = strlen(copy)};
    const expr *folded = compile(&text, PUSH_CONSTANT, &a);
    const expr *plain = compile(&text, PUSH_VAR, &a);
    if (folded != NULL && plain != NULL) {
        compare(folded, plain);
    }
    arena_free(&a);
    return 0;
}
