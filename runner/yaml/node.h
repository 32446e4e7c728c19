/* A value in a YAML document. Aliases share their anchor's node, and merges have been done. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/suggest.h"
#include "base/written_text.h"

typedef enum {
    NODE_EMPTY = 1 << 0, /* nothing, `~` or `null` */
    NODE_TEXT = 1 << 1,
    NODE_LIST = 1 << 2,
    NODE_MAP = 1 << 3,
} node_kind;

typedef struct node node;

struct node {
    source_place place;
    union {
        const char *text;         /* with no NUL in it */
        const node *const *items; /* a map's are key, value, key, value; its keys are distinct */
    };
    uint32_t count; /* items, pairs, or bytes of text */
    uint8_t kind;
    bool is_verbatim : 1; /* the text stands on one line, just as it reads */
    bool is_quoted : 1;
    bool is_block : 1;   /* `|` or `>`: the text begins on the next line */
    bool is_altered : 1; /* the file has unusual spaces in it, where `text` has plain ones */
};

/* Of a list or a map; 0 for anything else, NULL included. */
static inline uint32_t node_count(const node *n) {
    return n != NULL && n->kind >= NODE_LIST ? n->count : 0;
}

static inline const node *node_key(const node *map, uint32_t pair) {
    return map->items[2 * (size_t)pair];
}

static inline const node *node_value(const node *map, uint32_t pair) {
    return map->items[2 * (size_t)pair + 1];
}

/* For a value that is a list, or one item written alone. NULL and an empty value have none. */
static inline uint32_t node_item_count(const node *n) {
    return n == NULL || n->kind == NODE_EMPTY ? 0 : n->kind == NODE_LIST ? n->count : 1;
}

static inline const node *node_item(const node *n, uint32_t index) {
    return n->kind == NODE_LIST ? n->items[index] : n;
}

/* A text with the file's own spaces and invisible characters, as a path needs it. */
static inline const char *node_unaltered(const node *n) {
    return n->is_altered ? n->text + n->count + 1 : n->text;
}

/* A map's value, by looking at each key. NULL if there is none, or `map` is no map. */
const node *node_find(const node *map, const char *key);

/* Whether any text in it, however deep, holds these bytes. Takes NULL. */
bool node_holds_word(const node *n, const char *word);

void node_offer_keys(const node *map, suggestion *s);

/* "a list", "nothing": for a message. */
const char *node_kind_name(const node *n);

/* Fails unless the node is one of the kinds: "expected <what>, found a list". */
MUST_USE bool node_expect(const node *n, uint32_t kinds, const char *what, error *err);

written_text node_written(const node *text);

/* Of what the node holds, wherever and however it is written. */
digest node_digest(digest so_far, const node *n);
