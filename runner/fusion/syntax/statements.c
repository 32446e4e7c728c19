/* Statements, functions, and the file. */
#include "fusion/syntax/parser.h"

static syntax_node *read_statement(parser *p);

static void declare(parser *p, specifiers given, syntax_variable *v) {
    parser_bind(p, v->name, given.is_typedef ? (symbol){.type = v->type} : (symbol){.variable = v});
}

/* Statements --------------------------------------------------------------------------------- */

/* A declaration, expressions with commas between them, or nothing. */
static void read_clause(parser *p, syntax_node *into, const char *end) {
    if (parser_take_if(p, end)) {
        return;
    }
    specifiers given =
        parser_starts_type(p, parser_peek(p)) ? parser_specifiers(p) : (specifiers){0};
    p->has_failed |= given.is_static;
    do {
        if (!given.type) {
            node_add(p, into, parser_expression(p));
            continue;
        }
        syntax_node *n = node_open(p, NODE_DECLARATION, NULL);
        n->variable = parser_declarator(p, given);
        declare(p, given, n->variable);
        if (parser_take_if(p, " = ")) {
            node_add(p, n, parser_initialiser(p, n->variable->type));
        }
        node_add(p, into, node_close(p, n));
    } while (parser_take_if(p, " , "));
    parser_expect(p, end);
}

static void read_branch(parser *p, syntax_node *into) {
    p->branches++;
    node_add(p, into, read_statement(p));
    p->branches--;
}

static void read_test(parser *p, syntax_node *into) {
    parser_expect(p, " ( ");
    read_clause(p, into, " ) ");
}

static void read_loop(parser *p, syntax_node *n) {
    n->kind = NODE_LOOP;
    if (word_is(n->word, "for")) {
        parser_expect(p, " ( ");
        read_clause(p, n, " ; ");
        read_clause(p, n, " ; ");
        read_clause(p, n, " ) ");
    } else if (word_is(n->word, "while")) {
        read_test(p, n);
    }
    read_branch(p, n);
    if (word_is(n->word, "do")) {
        parser_expect(p, " while ");
        read_test(p, n);
        parser_expect(p, " ; ");
    }
}

static void read_block_item(parser *p, syntax_node *block) {
    if (parser_starts_type(p, parser_peek(p))) {
        read_clause(p, block, " ; ");
    } else {
        node_add(p, block, read_statement(p));
    }
}

static syntax_node *read_statement(parser *p) {
    syntax_node *n = node_open(p, NODE_STATEMENTS, NULL);
    const symbol *outer = p->newest;
    parser_enter(p);
    if (parser_take_if(p, " { ")) {
        while (!p->has_failed && !parser_take_if(p, " } ")) {
            read_block_item(p, n);
        }
    } else if (parser_take_if(p, " if switch ")) {
        read_test(p, n);
        read_branch(p, n);
        if (word_is(n->word, "if") && parser_take_if(p, " else ")) {
            read_branch(p, n);
        }
    } else if (parser_take_if(p, " for while do ")) {
        read_loop(p, n);
    } else if (parser_take_if(p, " case default ")) {
        read_clause(p, n, " : ");
        node_add(p, n, read_statement(p));
    } else if (parser_take_if(p, " return ")) {
        n->kind = NODE_RETURN;
        n->variable = p->function->result;
        read_clause(p, n, " ; ");
        p->has_failed |= n->parts != n->last_part;
    } else {
        parser_take_if(p, " break continue ");
        read_clause(p, n, " ; ");
    }
    parser_unbind(p, outer);
    p->depth--;
    return node_close(p, n);
}

/* The file ----------------------------------------------------------------------------------- */

static syntax_function *function_named(parser *p, syntax_variable *result) {
    const symbol *known = parser_find(p, (word){result->name, TOKEN_NAME});
    if (known && known->function) {
        return known->function;
    }
    p->has_failed |= known != NULL;
    syntax_function *f = ARENA_NEW(p->arena, syntax_function);
    *f = (syntax_function){result->name, p->program.function_count, .result = result};
    *ARENA_PUSH(p->arena, p->program.functions, p->program.function_count) = f;
    parser_bind(p, f->name, (symbol){.function = f});
    return f;
}

static void read_function(parser *p, syntax_variable *result, uint32_t head) {
    syntax_function *f = p->function = function_named(p, result);
    *ARENA_PUSH(p->arena, f->heads, f->head_count) = head;
    const symbol *outer = p->newest;
    syntax_variable *parameters = NULL;
    for (syntax_variable **next = &parameters; !p->has_failed && !parser_take_if(p, " ) ");) {
        specifiers given = parser_specifiers(p);
        *next = parser_declarator(p, given);
        declare(p, given, *next);
        next = &(*next)->next;
        parser_take_if(p, " , ");
    }
    if (!parser_take_if(p, " ; ")) {
        syntax_node *body = read_statement(p);
        f->parameters = parameters;
        f->body = p->has_failed || f->is_defined ? NULL : body;
        f->is_defined = true;
    }
    parser_unbind(p, outer);
}

/* An initialiser here is a constant, whatever it says. */
static void read_file_item(parser *p) {
    uint32_t head = p->at;
    specifiers given = parser_specifiers(p);
    do {
        syntax_variable *v = parser_declarator(p, given);
        if (!given.is_typedef && parser_take_if(p, " ( ")) {
            read_function(p, v, head);
            return;
        }
        v->is_of_file = true;
        declare(p, given, v);
        bool has_value = parser_take_if(p, " = ");
        while (has_value && !p->has_failed && !word_is_among(parser_peek(p), " , ; ")) {
            parser_skip_brackets(p);
        }
    } while (parser_take_if(p, " , "));
    parser_expect(p, " ; ");
}

/* Goes to the end of a function's body or to a semicolon. Each name that the item may have declared
 * is unknown from here on, even if a built-in function has it too. */
static void skip_file_item(parser *p, uint32_t at) {
    const word *words = p->program.words.items;
    bool has_body = false, has_ended = false;
    p->has_failed = false;
    for (int depth = 0; !has_ended && words[at].kind != TOKEN_END; at++) {
        word w = words[at];
        const symbol *known = parser_find(p, w);
        if (known && known->function && depth == 0) {
            known->function->body = NULL;
            known->function->is_defined = true;
        } else if (w.kind == TOKEN_NAME && !known && depth == 0 && !parser_starts_type(p, w)) {
            parser_bind(p, w.text, (symbol){0});
        }
        has_body |= depth == 0 && at > 0 && word_is(w, "{") && word_is(words[at - 1], ")");
        depth += word_is_among(w, " ( [ { ") - word_is_among(w, " ) ] } ");
        has_ended = depth <= 0 && word_is(w, has_body ? "}" : ";");
    }
    parser_seek(p, at);
}

syntax_program syntax_read(word_list words, arena *a) {
    parser p = {a, {.words = words}, .names = {.arena = a}};
    for (parser_seek(&p, 0); parser_peek(&p).kind != TOKEN_END;) {
        uint32_t start = p.at;
        const symbol *before = p.newest;
        read_file_item(&p);
        if (p.has_failed) {
            parser_unbind(&p, before);
            skip_file_item(&p, start);
        }
    }
    return p.program;
}

const syntax_function *syntax_find(const syntax_program *program, const char *name) {
    for (uint32_t i = 0; i < program->function_count; i++) {
        if (strcmp(program->functions[i]->name, name) == 0) {
            return program->functions[i];
        }
    }
    return NULL;
}
