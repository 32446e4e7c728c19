#include "fusion/syntax/parser.h"

#define MOST_DEPTH 128
#define MOST_HEIGHT 256

/* Words -------------------------------------------------------------------------------------- */

word parser_peek(const parser *p) {
    return p->has_failed ? (word){"", TOKEN_END} : p->program.words.items[p->at];
}

void parser_seek(parser *p, uint32_t at) {
    for (p->at = p->taken_to = at; p->program.words.items[p->at].kind == TOKEN_DIRECTIVE;) {
        p->at++;
    }
}

word parser_take(parser *p) {
    word w = parser_peek(p);
    p->has_failed |= w.kind == TOKEN_END || w.kind == TOKEN_STRING;
    if (!p->has_failed) {
        parser_seek(p, p->at + 1);
    }
    return w;
}

bool parser_take_if(parser *p, const char *spellings) {
    bool fits = word_is_among(parser_peek(p), spellings);
    if (fits) {
        parser_take(p);
    }
    return fits;
}

void parser_expect(parser *p, const char *spellings) {
    p->has_failed |= !parser_take_if(p, spellings);
}

void parser_skip_brackets(parser *p) {
    int depth = 0;
    do {
        word w = parser_take(p);
        depth += word_is_among(w, " ( [ { ") - word_is_among(w, " ) ] } ");
    } while (depth > 0 && !p->has_failed);
}

void parser_enter(parser *p) {
    p->has_failed |= ++p->depth > MOST_DEPTH;
}

/* Names -------------------------------------------------------------------------------------- */

const symbol *parser_find(const parser *p, word name) {
    uint32_t slot = name.kind == TOKEN_NAME ? name_table_find(&p->names, name.text) : NO_INDEX;
    return slot != NO_INDEX ? p->slots[slot] : NULL;
}

void parser_bind(parser *p, const char *name, symbol meaning) {
    meaning.slot = name_table_add(&p->names, name, p->slot_count);
    if (meaning.slot == NO_INDEX) {
        meaning.slot = p->slot_count;
        *ARENA_PUSH(p->arena, p->slots, p->slot_count) = NULL;
    }
    meaning.hidden = p->slots[meaning.slot];
    meaning.older = p->newest;
    p->newest = p->slots[meaning.slot] = ARENA_NEW(p->arena, symbol);
    *p->newest = meaning;
}

void parser_unbind(parser *p, const symbol *newest_kept) {
    for (; p->newest != newest_kept; p->newest = p->newest->older) {
        p->slots[p->newest->slot] = p->newest->hidden;
    }
}

/* Nodes -------------------------------------------------------------------------------------- */

syntax_node *node_open(parser *p, syntax_node_kind kind, syntax_node *first_part) {
    syntax_node *n = ARENA_NEW(p->arena, syntax_node);
    *n = (syntax_node){kind, &syntax_void, parser_peek(p), .branches = p->branches};
    n->from = first_part ? node_add(p, n, first_part)->from : p->at;
    return n;
}

syntax_node *node_add(parser *p, syntax_node *n, syntax_node *part) {
    *(n->parts ? &n->last_part->next : &n->parts) = part;
    n->height = part->height >= n->height ? part->height + 1 : n->height;
    p->has_failed |= n->height > MOST_HEIGHT;
    return n->last_part = part;
}

syntax_node *node_close(const parser *p, syntax_node *n) {
    n->to = p->taken_to;
    return n;
}
