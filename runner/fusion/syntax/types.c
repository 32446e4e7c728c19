/* Types, and the declarators that give them to names. */
#include "fusion/syntax/parser.h"

#include <stdlib.h>

#define WHOLE_TYPES                                                                                \
    " char uchar short ushort int uint long ulong size_t ptrdiff_t bool signed unsigned "
#define SPACES " global __global constant __constant "
#define QUALIFIERS " const restrict __restrict __restrict__ private __private "
#define OTHER_SPECIFIERS " static inline __inline __inline__ kernel __kernel typedef "

const syntax_type syntax_void = {TYPE_VOID, .lanes = 1};
const syntax_type syntax_whole = {TYPE_WHOLE, .lanes = 1};
static const syntax_type single = {TYPE_REAL, 1, "float", .has_reals = true};
static const syntax_type twice = {TYPE_REAL, 1, "double", .has_reals = true};

const syntax_type *type_with_lanes(parser *p, const syntax_type *scalar, uint32_t lanes) {
    if (scalar->lanes == lanes) {
        return scalar;
    }
    syntax_type *t = ARENA_NEW(p->arena, syntax_type);
    *t = *scalar;
    t->lanes = lanes;
    t->has_vectors = lanes > 1;
    return t;
}

const syntax_type *type_pointing_to(parser *p, const syntax_type *target, bool is_array) {
    p->has_failed |= target->kind == TYPE_VOID || (target->target && !target->is_array);
    syntax_type *t = ARENA_NEW(p->arena, syntax_type);
    *t = (syntax_type){TYPE_POINTER,
                       1,
                       .target = target,
                       .is_array = is_array,
                       .has_reals = target->has_reals,
                       .has_vectors = target->has_vectors};
    return t;
}

/* Gives its scalar. */
static const syntax_type *split_type_name(const char *name, uint32_t *lanes) {
    char letters[sizeof "ptrdiff_t"] = "";
    size_t length = strcspn(name, "0123456789");
    memcpy(letters, name, length < sizeof letters ? length : 0);
    word scalar = {letters, TOKEN_NAME};
    *lanes = name[length] ? (uint32_t)strtoul(name + length, NULL, 10) : 1;
    if (name[length] && !word_is_among((word){name + length, TOKEN_NUMBER}, " 2 3 4 8 16 ")) {
        return NULL;
    }
    return word_is(scalar, "float")             ? &single
           : word_is(scalar, "double")          ? &twice
           : word_is_among(scalar, WHOLE_TYPES) ? &syntax_whole
           : strcmp(name, "void") == 0          ? &syntax_void
                                                : NULL;
}

const syntax_type *type_built_in(parser *p, const char *name) {
    uint32_t lanes = 0;
    const syntax_type *scalar = split_type_name(name, &lanes);
    return scalar ? type_with_lanes(p, scalar, lanes) : NULL;
}

bool parser_starts_type(const parser *p, word w) {
    const symbol *known = parser_find(p, w);
    uint32_t lanes = 0;
    return known ? known->type != NULL
                 : split_type_name(w.text, &lanes)
                       || word_is_among(w, " struct enum" SPACES QUALIFIERS OTHER_SPECIFIERS);
}

/* Others may change what a type or a call means. */
static bool skip_attribute(parser *p) {
    if (!parser_take_if(p, " __attribute__ ")) {
        return false;
    }
    parser_expect(p, " ( ");
    parser_expect(p, " ( ");
    do {
        parser_expect(p, " aligned packed unused always_inline vec_type_hint ");
        if (word_is(parser_peek(p), "(")) {
            parser_skip_brackets(p);
        }
    } while (parser_take_if(p, " , "));
    parser_expect(p, " ) ");
    parser_expect(p, " ) ");
    return true;
}

static const syntax_type *read_fields(parser *p) {
    syntax_type *t = ARENA_NEW(p->arena, syntax_type);
    *t = (syntax_type){TYPE_STRUCT, .lanes = 1};
    while (!p->has_failed && !parser_take_if(p, " } ")) {
        specifiers given = parser_specifiers(p);
        do {
            syntax_variable *field = parser_declarator(p, given);
            p->has_failed |= field->type->target && !field->type->is_array;
            t->has_reals |= field->type->has_reals;
            t->has_vectors |= field->type->has_vectors;
            field->next = t->fields;
            t->fields = field;
        } while (parser_take_if(p, " , "));
        parser_expect(p, " ; ");
    }
    return t;
}

static const syntax_type *read_enumerators(parser *p) {
    while (!p->has_failed && !parser_take_if(p, " } ")) {
        syntax_variable *constant = parser_declarator(p, (specifiers){.type = &syntax_whole});
        constant->is_of_file = true;
        if (parser_take_if(p, " = ")) {
            parser_expression(p);
        }
        parser_bind(p, constant->name, (symbol){.variable = constant});
        parser_take_if(p, " , ");
    }
    return &syntax_whole;
}

static const syntax_type *read_tagged(parser *p) {
    bool is_struct = word_is(parser_take(p), "struct");
    skip_attribute(p);
    const char *name = parser_peek(p).kind == TOKEN_NAME ? parser_take(p).text : "";
    word tag = {arena_printf(p->arena, "tag %s", name), TOKEN_NAME};
    if (parser_take_if(p, " { ")) {
        parser_enter(p);
        const syntax_type *t = is_struct ? read_fields(p) : read_enumerators(p);
        parser_bind(p, tag.text, (symbol){.type = t});
        p->depth--;
    }
    const symbol *known = parser_find(p, tag);
    return known ? known->type : NULL;
}

specifiers parser_specifiers(parser *p) {
    specifiers s = {0};
    while (!p->has_failed) {
        word w = parser_peek(p);
        const symbol *known = parser_find(p, w);
        const syntax_type *built_in = known ? NULL : type_built_in(p, w.text);
        if (word_is_among(w, " struct enum ")) {
            s.type = read_tagged(p);
            p->has_failed |= !s.type;
        } else if (built_in || (known && known->type && !s.type)) {
            s.type = built_in ? built_in : known->type;
            parser_take(p);
        } else if (parser_take_if(p, SPACES)) {
            s.space = w.text + strspn(w.text, "_");
        } else if (parser_take_if(p, QUALIFIERS OTHER_SPECIFIERS)) {
            s.is_typedef |= word_is(w, "typedef");
            s.is_static |= word_is(w, "static");
        } else if (!skip_attribute(p)) {
            break;
        }
    }
    p->has_failed |= !s.type;
    s.type = s.type ? s.type : &syntax_void;
    return s;
}

syntax_variable *parser_declarator(parser *p, specifiers given) {
    syntax_variable *v = ARENA_NEW(p->arena, syntax_variable);
    *v = (syntax_variable){"", given.type, given.space, p->program.variable_count++,
                           .branches = p->branches};
    for (;;) {
        if (parser_take_if(p, " * ")) {
            v->type = type_pointing_to(p, v->type, false);
        } else if (!parser_take_if(p, QUALIFIERS) && !skip_attribute(p)) {
            break;
        }
    }
    v->name = parser_peek(p).kind == TOKEN_NAME ? parser_take(p).text : "";
    while (word_is(parser_peek(p), "[")) {
        parser_skip_brackets(p);
        v->type = type_pointing_to(p, v->type, true);
    }
    skip_attribute(p);
    return v;
}
