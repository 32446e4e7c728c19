/* Turns an expression's text into an `expr`. What its names mean is the caller's to say. */
#pragma once

#include "base/log.h"
#include "base/name_table.h"
#include "expr/expr.h"
#include "expr/expr_emit.h"
#include "expr/expr_lexer.h"

typedef struct {
    bool is_known;
    bool is_swept;
    instruction push;  /* READ_ELEMENT stands for a buffer, with its index as the argument */
    element_type type; /* a buffer's */
    shape shape;
    const void *values; /* its elements, if these are to be read in place of the device's */
} expr_symbol;

/* Warns of each place once, however often what stands there is compiled. */
typedef struct {
    const logger *log;
    name_table places; /* with an arena */
} expr_warnings;

/* Zeros give no names but the built-in ones. */
typedef struct {
    /* Leaves `out` alone for an unknown name, and fails for one that cannot be used here. */
    bool (*find)(void *context, const char *name, expr_symbol *out, error *err);
    void (*offer)(void *context, suggestion *s);
    void *context;
    uint32_t allowed;     /* EXPR_USES_* bits */
    const char *on_names; /* ends the message about an unknown name */
    expr_warnings *warnings;
} expr_symbols;

/* A constant that has no value fails here. */
MUST_USE bool expr_compile(const written_text *text, const expr_symbols *symbols,
                           expr_emitter *emitter, arena *a, const expr **out, error *err);

/* The value of a constant expression. */
MUST_USE bool expr_compute(const written_text *text, const expr_symbols *symbols, number *out,
                           error *err);

/* An expression of one value. `name` is its text, and must outlive it. */
expr *expr_of(instruction push, const char *name, source_place place, arena *a);
expr *expr_of_count(uint64_t count, source_place place, arena *a);
