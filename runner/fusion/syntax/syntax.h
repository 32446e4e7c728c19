/* The functions of a source as typed trees. It reads the OpenCL C that most kernels keep to, and
 * marks a function that has anything else: a union, `half`, `goto`, a pointer in memory, or a name
 * that it does not know. It takes any text, and checks nothing that the compiler does. */
#pragma once

#include "fusion/syntax/expansion.h"

typedef struct syntax_type syntax_type;
typedef struct syntax_node syntax_node;
typedef struct syntax_variable syntax_variable;
typedef struct syntax_function syntax_function;

typedef enum { TYPE_VOID, TYPE_WHOLE, TYPE_REAL, TYPE_STRUCT, TYPE_POINTER } syntax_type_kind;

/* An array is a pointer. */
struct syntax_type {
    syntax_type_kind kind;
    uint32_t lanes;
    const char *scalar;        /* of a real: "float" or "double" */
    const syntax_type *target; /* of a pointer */
    syntax_variable *fields;
    bool is_array;
    bool has_reals, has_vectors; /* anywhere in it, or in its target */
};

/* Also a parameter, a field, or a function's result. */
struct syntax_variable {
    const char *name;
    const syntax_type *type;
    const char *space; /* "global" or "constant" if it lies or points there; else NULL */
    uint32_t index;    /* among all of the source */
    uint32_t branches; /* that its declaration is inside */
    bool is_of_file;
    bool is_changed; /* after its declaration, or its address is taken */
    syntax_variable *next;
};

typedef enum {
    NODE_NUMBER,
    NODE_VARIABLE,
    NODE_PARENTHESES,
    NODE_UNARY, /* ++ and -- on either side too */
    NODE_BINARY,
    NODE_ASSIGNMENT,
    NODE_CHOICE,
    NODE_CAST,    /* with several parts it makes a vector */
    NODE_BRACES,  /* an initialiser */
    NODE_ELEMENT, /* p[i] or *p */
    NODE_ADDRESS,
    NODE_FIELD, /* by . or -> */
    NODE_LANES,
    NODE_CALL,
    NODE_EXACT_CALL,   /* of a built-in whose result is the same however it is computed */
    NODE_INEXACT_CALL, /* of any other */
    NODE_STATEMENTS,   /* the value of each part is dropped, or only tested */
    NODE_LOOP,
    NODE_DECLARATION, /* of one variable; its part is the initialiser, if any */
    NODE_RETURN,      /* its variable is the function's result */
} syntax_node_kind;

struct syntax_node {
    syntax_node_kind kind;
    const syntax_type *type;
    word word;         /* the number, the operator or the name */
    const char *space; /* as a variable's */
    uint32_t from, to; /* its words, among which lie those of its parts, in order */
    uint32_t height, branches;
    syntax_node *parts, *last_part, *next;
    syntax_variable *variable;
    syntax_function *function;
};

struct syntax_function {
    const char *name;
    uint32_t index;
    syntax_variable *parameters, *result;
    syntax_node *body; /* NULL if it has none, or one that is not understood */
    bool is_defined;
    uint32_t *heads; /* the first word of each declaration, and of the definition */
    uint32_t head_count;
};

typedef struct {
    word_list words;
    syntax_function **functions; /* by index */
    uint32_t function_count, variable_count;
} syntax_program;

syntax_program syntax_read(word_list words, arena *a);

/* NULL if there is none. */
const syntax_function *syntax_find(const syntax_program *program, const char *name);

static inline bool syntax_is_vector(const syntax_node *n) {
    return n->type->lanes > 1;
}
