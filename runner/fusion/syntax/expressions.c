/* Expressions, and their types. Of two scalar reals the type may be the narrower one. */
#include "fusion/syntax/parser.h"

#include <fnmatch.h>

#define WHOLE_CALLS                                                                                \
    " get_global_id get_global_size get_global_offset get_global_linear_id get_work_dim abs "      \
    "abs_diff rotate popcount clz mul_hi mul24 mad24 isnan isinf isfinite "
#define EXACT_CALLS " min max clamp fmin fmax fabs floor ceil trunc round rint sqrt fma "
#define MEASURING_CALLS " dot length distance "
#define INEXACT_CALLS                                                                              \
    " rsqrt cbrt hypot exp exp2 exp10 expm1 log log2 log10 log1p pow powr sin cos tan asin acos "  \
    "atan atan2 sinh cosh tanh sinpi cospi erf erfc fmod mad mix cross normalize "
#define WHOLE_NAMES "@(true|false|?(U)@(CHAR|SHRT|INT|LONG)_M@(AX|IN))"
#define REAL_NAMES                                                                                 \
    "@(M_@(E|LN2|LN10|PI|PI_2|PI_4|1_PI|2_PI|SQRT2|SQRT1_2)?(_F)|@(FLT|DBL)_@(MAX|MIN|EPSILON)|"   \
    "MAXFLOAT|INFINITY|NAN)"

static syntax_node *read_unary(parser *p);

static bool fits(word w, const char *pattern) {
    return fnmatch(pattern, w.text, FNM_EXTMATCH) == 0;
}

/* Of an operation on both. */
static const syntax_type *common_type(parser *p, const syntax_type *a, const syntax_type *b) {
    if (a->kind == TYPE_VOID || (a->kind != b->kind ? b->kind > a->kind : b->lanes > a->lanes)) {
        const syntax_type *held = a;
        a = b;
        b = held;
    }
    return b->lanes > a->lanes ? type_with_lanes(p, a, b->lanes) : a;
}

static void mark_changed(syntax_node *n) {
    while (n->kind == NODE_PARENTHESES || n->kind == NODE_LANES || n->kind == NODE_ELEMENT) {
        n = n->parts;
    }
    if (n->kind == NODE_VARIABLE) {
        n->variable->is_changed = true;
    }
}

/* After the opening parenthesis. Gives the parts' common type. */
static const syntax_type *read_list(parser *p, syntax_node *n) {
    const syntax_type *common = &syntax_void;
    if (!parser_take_if(p, " ) ")) {
        do {
            common = common_type(p, common, node_add(p, n, parser_expression(p))->type);
        } while (parser_take_if(p, " , "));
        parser_expect(p, " ) ");
    }
    return common;
}

syntax_node *parser_initialiser(parser *p, const syntax_type *type) {
    if (!word_is(parser_peek(p), "{")) {
        return parser_expression(p);
    }
    syntax_node *n = node_open(p, NODE_BRACES, NULL);
    n->type = type;
    parser_enter(p);
    parser_take(p);
    while (!p->has_failed && !parser_take_if(p, " } ")) {
        if (parser_take_if(p, " . ")) {
            parser_take(p);
            parser_expect(p, " = ");
        }
        node_add(p, n, parser_initialiser(p, type));
        parser_take_if(p, " , ");
    }
    p->depth--;
    return node_close(p, n);
}

/* Names and numbers -------------------------------------------------------------------------- */

static void read_built_in_call(parser *p, syntax_node *n) {
    word name = n->word;
    const syntax_type *common = read_list(p, n);
    const syntax_type *converted =
        fits(name, "convert_*") ? type_built_in(p, name.text + strlen("convert_")) : NULL;
    name.text += fits(name, "native_*") ? strlen("native_") : 0;
    bool is_exact = converted || word_is_among(n->word, WHOLE_CALLS EXACT_CALLS);
    n->kind = is_exact ? NODE_EXACT_CALL : NODE_INEXACT_CALL;
    n->type = converted                          ? converted
              : word_is_among(name, WHOLE_CALLS) ? type_with_lanes(p, &syntax_whole, common->lanes)
              : word_is_among(name, MEASURING_CALLS) ? type_with_lanes(p, common, 1)
                                                     : common;
    /* An integer would be converted to a real that the tree does not show. */
    bool takes_reals = !converted && !word_is_among(name, WHOLE_CALLS "min max clamp ");
    p->has_failed |= common->kind > TYPE_REAL || (takes_reals && common->kind != TYPE_REAL)
                     || !(is_exact || word_is_among(name, " sqrt" MEASURING_CALLS INEXACT_CALLS));
}

static syntax_node *read_word(parser *p) {
    syntax_node *n = node_open(p, NODE_NUMBER, NULL);
    word w = parser_take(p);
    const symbol *known = parser_find(p, w);
    if (known && known->variable) {
        n->kind = NODE_VARIABLE;
        n->variable = known->variable;
        n->type = n->variable->type;
        n->space = n->variable->space;
    } else if (known && known->function && parser_take_if(p, " ( ")) {
        n->kind = NODE_CALL;
        n->function = known->function;
        n->type = n->function->result->type;
        read_list(p, n);
    } else if (!known && w.kind == TOKEN_NAME && parser_take_if(p, " ( ")) {
        read_built_in_call(p, n);
    } else if (w.kind == TOKEN_NUMBER) {
        bool is_whole = !strpbrk(w.text, fits(w, "0[xX]*") ? ".pP" : ".eE");
        n->type = is_whole ? &syntax_whole : type_built_in(p, "float");
    } else {
        n->type = fits(w, WHOLE_NAMES) ? &syntax_whole : type_built_in(p, "float");
        p->has_failed |= known || !fits(w, "@(" WHOLE_NAMES "|" REAL_NAMES ")");
    }
    return node_close(p, n);
}

/* Operators ---------------------------------------------------------------------------------- */

static void reach_through(parser *p, syntax_node *n) {
    const syntax_type *target = n->parts->type->target;
    p->has_failed |= !target;
    n->type = target ? target : &syntax_void;
    n->space = n->parts->space;
}

static void read_member(parser *p, syntax_node *n) {
    n->type = n->parts->type;
    n->space = n->parts->space;
    if (word_is(parser_take(p), "->")) {
        reach_through(p, n);
    }
    n->word = parser_take(p);
    if (n->type->lanes > 1) {
        uint32_t length = (uint32_t)strlen(n->word.text), lanes = n->type->lanes;
        n->kind = NODE_LANES;
        lanes = word_is_among(n->word, " lo hi even odd ") ? (lanes + 1) / 2
                : fits(n->word, "[sS]?*")                  ? length - 1
                                                           : length;
        n->type = type_with_lanes(p, n->type, lanes);
        return;
    }
    const syntax_variable *field = n->type->fields;
    while (field && !word_is(n->word, field->name)) {
        field = field->next;
    }
    p->has_failed |= !field;
    n->type = field ? field->type : &syntax_void;
}

static syntax_node *read_postfixes(parser *p, syntax_node *n) {
    while (word_is_among(parser_peek(p), " [ . -> ++ -- ")) {
        n = node_open(p, NODE_FIELD, n);
        if (parser_take_if(p, " [ ")) {
            n->kind = NODE_ELEMENT;
            reach_through(p, n);
            node_add(p, n, parser_expression(p));
            parser_expect(p, " ] ");
        } else if (parser_take_if(p, " ++ -- ")) {
            n->kind = NODE_UNARY;
            n->type = n->parts->type;
            mark_changed(n->parts);
        } else {
            read_member(p, n);
        }
        node_close(p, n);
    }
    return n;
}

static syntax_node *read_parenthesis(parser *p) {
    syntax_node *n = node_open(p, NODE_PARENTHESES, NULL);
    parser_take(p);
    if (!parser_starts_type(p, parser_peek(p))) {
        n->type = node_add(p, n, parser_expression(p))->type;
        n->space = n->parts->space;
        parser_expect(p, " ) ");
        return read_postfixes(p, node_close(p, n));
    }
    const syntax_variable *cast = parser_declarator(p, parser_specifiers(p));
    parser_expect(p, " ) ");
    n->kind = NODE_CAST;
    n->type = cast->type;
    n->space = cast->type->target ? cast->space : NULL;
    uint32_t operand = p->at;
    if (word_is(parser_peek(p), "{")) {
        node_add(p, n, parser_initialiser(p, n->type));
        return read_postfixes(p, node_close(p, n));
    }
    if (n->type->lanes > 1 && parser_take_if(p, " ( ")) {
        if (!parser_starts_type(p, parser_peek(p))) {
            read_list(p, n);
            /* Compilers disagree on whether a postfix would belong to the vector or its last part.
             */
            p->has_failed |= !n->parts || word_is_among(parser_peek(p), " [ . -> ++ -- ");
            return node_close(p, n);
        }
        parser_seek(p, operand);
    }
    node_add(p, n, read_unary(p));
    return node_close(p, n);
}

static syntax_node *read_prefix(parser *p) {
    syntax_node *n = node_open(p, NODE_UNARY, NULL);
    parser_take(p);
    n->type = node_add(p, n, read_unary(p))->type;
    if (word_is_among(n->word, " ++ -- & ")) {
        mark_changed(n->parts);
    }
    if (word_is(n->word, "*")) {
        n->kind = NODE_ELEMENT;
        reach_through(p, n);
    } else if (word_is(n->word, "&")) {
        n->kind = NODE_ADDRESS;
        n->type = type_pointing_to(p, n->type, false);
        n->space = n->parts->space;
    } else if (word_is(n->word, "!")) {
        n->type = type_with_lanes(p, &syntax_whole, n->type->lanes);
    }
    return node_close(p, n);
}

static syntax_node *read_unary(parser *p) {
    parser_enter(p);
    word w = parser_peek(p);
    syntax_node *n = word_is_among(w, " + - ! ~ * & ++ -- ") ? read_prefix(p)
                     : word_is(w, "(")                       ? read_parenthesis(p)
                                                             : read_postfixes(p, read_word(p));
    p->depth--;
    return n;
}

/* 0 if it is no binary operator. */
static uint32_t precedence(word w) {
    static const char *const levels[] = {" || ",    " && ",        " | ",     " ^ ",   " & ",
                                         " == != ", " < > <= >= ", " << >> ", " + - ", " * / % "};
    for (uint32_t i = 0; w.kind == TOKEN_PUNCTUATOR && i < COUNT_OF(levels); i++) {
        if (word_is_among(w, levels[i])) {
            return i + 1;
        }
    }
    return 0;
}

static syntax_node *read_binary(parser *p, uint32_t least) {
    syntax_node *n = read_unary(p);
    for (uint32_t own; (own = precedence(parser_peek(p))) >= least;) {
        const syntax_node *left = n;
        n = node_open(p, NODE_BINARY, n);
        parser_take(p);
        const syntax_node *right = node_add(p, n, read_binary(p, own + 1));
        n->type = common_type(p, left->type, right->type);
        if (!word_is_among(n->word, " + - * / ") || (left->type->target && right->type->target)) {
            n->type = type_with_lanes(p, &syntax_whole, n->type->lanes);
        }
        n->space = n->type->target ? (left->type->target ? left : right)->space : NULL;
        node_close(p, n);
    }
    return n;
}

syntax_node *parser_expression(parser *p) {
    parser_enter(p);
    syntax_node *n = read_binary(p, 1);
    if (word_is(parser_peek(p), "?")) {
        n = node_open(p, NODE_CHOICE, n);
        parser_take(p);
        const syntax_node *first = node_add(p, n, parser_expression(p));
        parser_expect(p, " : ");
        n->type = common_type(p, first->type, node_add(p, n, parser_expression(p))->type);
        n->type = syntax_is_vector(n->parts) ? common_type(p, n->type, n->parts->type) : n->type;
    } else if (word_is_among(parser_peek(p), " = += -= *= /= %= &= |= ^= <<= >>= ")) {
        mark_changed(n);
        n = node_open(p, NODE_ASSIGNMENT, n);
        n->type = n->parts->type;
        parser_take(p);
        node_add(p, n, parser_expression(p));
    }
    p->depth--;
    return node_close(p, n);
}
