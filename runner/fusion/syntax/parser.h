/* What the files that read declarations, statements and expressions share. After a failure they
 * see only the end of the text, and go on making nodes that nobody looks at. */
#pragma once

#include "fusion/syntax/syntax.h"

typedef struct symbol symbol;

/* What a name stands for. With none of the three it is not understood. */
struct symbol {
    syntax_variable *variable;
    const syntax_type *type;
    syntax_function *function;
    uint32_t slot;
    symbol *hidden, *older;
};

typedef struct {
    arena *arena;
    syntax_program program;
    uint32_t at, taken_to; /* the next word that is no directive; the end of the last one taken */
    name_table names;      /* to slots */
    symbol **slots;
    uint32_t slot_count;
    symbol *newest;
    syntax_function *function;
    uint32_t depth, branches;
    bool has_failed;
} parser;

extern const syntax_type syntax_void, syntax_whole;

word parser_peek(const parser *p);
word parser_take(parser *p);
bool parser_take_if(parser *p, const char *spellings); /* as for `word_is_among` */
void parser_expect(parser *p, const char *spellings);
void parser_seek(parser *p, uint32_t at);
void parser_skip_brackets(parser *p);

/* Bounds recursion; each `enter` has its `depth--`. */
void parser_enter(parser *p);

const symbol *parser_find(const parser *p, word name);
void parser_bind(parser *p, const char *name, symbol meaning);
void parser_unbind(parser *p, const symbol *newest_kept);

/* A node starts at its first part if it is given one, else at the next word. */
syntax_node *node_open(parser *p, syntax_node_kind kind, syntax_node *first_part);
syntax_node *node_add(parser *p, syntax_node *n, syntax_node *part); /* gives the part */
syntax_node *node_close(const parser *p, syntax_node *n);

/* types.c */

const syntax_type *type_with_lanes(parser *p, const syntax_type *scalar, uint32_t lanes);
const syntax_type *type_pointing_to(parser *p, const syntax_type *target, bool is_array);
const syntax_type *type_built_in(parser *p, const char *name); /* NULL if it is none */

typedef struct {
    const syntax_type *type;
    const char *space;
    bool is_typedef, is_static;
} specifiers;

bool parser_starts_type(const parser *p, word w);
specifiers parser_specifiers(parser *p);
syntax_variable *parser_declarator(parser *p, specifiers given); /* its name may be "" */

/* expressions.c */

syntax_node *parser_expression(parser *p); /* without the comma operator */
syntax_node *parser_initialiser(parser *p, const syntax_type *type);
