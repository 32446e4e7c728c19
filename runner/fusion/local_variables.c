#include "fusion/local_variables.h"

static int depth_change(token t) {
    return token_is_among(t, " ( [ { ") - token_is_among(t, " ) ] } ");
}

/* A private pointer into local memory is no such variable, and none has a first value. */
static bool declares_local_variables(lexer ahead) {
    bool is_local = false;
    int depth = 0, subscripts = 0;
    for (token t = lexer_next(&ahead); depth > 0 || !token_is(t, ";"); t = lexer_next(&ahead)) {
        if (t.kind == TOKEN_END || t.kind == TOKEN_DIRECTIVE || token_is_among(t, " { } = typedef ")
            || (subscripts == 0 && token_is(t, "*"))) {
            return false;
        }
        is_local |= depth == 0 && token_is_among(t, " local __local ");
        depth += depth_change(t);
        subscripts += token_is(t, "[") - token_is(t, "]");
    }
    return is_local;
}

/* The `+ 0` keeps an inner declaration of the same name from compiling as one of a pointer. */
static void place_variable(local_variables *v, const char *name, text *out) {
    text_printf(out,
                " enum { clr_start_%2$u = (clr_used + __alignof__(%1$s) - 1) / __alignof__(%1$s)"
                " * __alignof__(%1$s), clr_end_%2$u = clr_start_%2$u + sizeof(%1$s) };"
                " typedef char clr_fits_%2$u[clr_end_%2$u <= clr_variable_bytes ? 1 : -1];"
                " %1$s *clr_local_%2$u = (%1$s *)(clr_room + clr_start_%2$u);\n"
                "#pragma push_macro(\"%1$s\")\n#undef %1$s\n#define %1$s (*(clr_local_%2$u + 0))\n"
                "#undef clr_used\n#define clr_used clr_end_%2$u\n",
                name, v->count++);
    text_printf(&v->endings, "\n#undef %1$s\n#pragma pop_macro(\"%1$s\")\n", name);
}

/* A declarator's name is its last before any subscript, attributes aside. */
static void place_variables(local_variables *v, text *out) {
    token name = {0}, t;
    bool has_subscript = false;
    int depth = 0;
    do {
        t = lexer_next(&v->declaration);
        if (depth == 0 && token_is_among(t, " , ; ")) {
            place_variable(v, token_spelling(name, out->arena), out);
            has_subscript = false;
        } else if (depth == 0 && !has_subscript && t.kind == TOKEN_NAME
                   && !token_is(t, "__attribute__")) {
            name = t;
        }
        has_subscript |= depth == 0 && token_is(t, "[");
        depth += depth_change(t);
    } while (depth > 0 || !token_is(t, ";"));
}

const char *local_variables_follow(local_variables *v, token t, lexer before, text *behind) {
    bool opens = v->starts_statement && declares_local_variables(before);
    if (opens) {
        v->declaration = before;
        v->is_declaring = true;
    }
    v->depth += (uint32_t)depth_change(t);
    v->starts_statement = v->depth == 1 && token_is_among(t, " { } ; ");
    if (v->starts_statement && v->is_declaring) {
        place_variables(v, behind);
        v->is_declaring = false;
    }
    if (v->depth == 0 && token_is(t, "}") && v->count > 0) {
        text_printf(behind, "%s#undef clr_used\n#define clr_used 0\n", text_string(&v->endings));
        *v = (local_variables){.endings = {.arena = v->endings.arena}};
    }
    return opens ? "typedef " : "";
}
