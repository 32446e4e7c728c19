#include "yaml/node.h"

#include <string.h>

const node *node_find(const node *map, const char *key) {
    for (uint32_t i = 0; i < node_count(map) && map->kind == NODE_MAP; i++) {
        if (strcmp(node_key(map, i)->text, key) == 0) {
            return node_value(map, i);
        }
    }
    return NULL;
}

bool node_holds_word(const node *n, const char *word) {
    if (n == NULL || n->kind < NODE_LIST) {
        return n != NULL && strstr(n->text, word) != NULL;
    }
    bool holds = false;
    for (uint32_t i = 0; !holds && i < n->count * (n->kind == NODE_MAP ? 2 : 1); i++) {
        holds = node_holds_word(n->items[i], word);
    }
    return holds;
}

void node_offer_keys(const node *map, suggestion *s) {
    for (uint32_t i = 0; i < node_count(map) && map->kind == NODE_MAP; i++) {
        suggestion_offer(s, node_key(map, i)->text);
    }
}

const char *node_kind_name(const node *n) {
    static const char *const names[] = {[NODE_EMPTY] = "nothing",
                                        [NODE_TEXT] = "a single value",
                                        [NODE_LIST] = "a list",
                                        [NODE_MAP] = "a map"};
    return names[n->kind];
}

bool node_expect(const node *n, uint32_t kinds, const char *what, error *err) {
    if ((n->kind & kinds) != 0) {
        return true;
    }
    if (n->kind != NODE_TEXT) {
        error_set_at(err, n->place, "expected %s, found %s", what, node_kind_name(n));
    } else {
        error_set_at(err, n->place, "expected %s, found \"%.*s\"", what,
                     (int)min_u64(strcspn(n->text, "\n"), 80), n->text);
    }
    if (n->kind == NODE_TEXT && (kinds & NODE_MAP) != 0 && strpbrk(n->text, ":=") != NULL) {
        error_append(err, "; a key is followed by a colon and a space");
    } else if (n->kind == NODE_MAP && (kinds & NODE_LIST) != 0) {
        error_append(err, "; each item of a list begins with \"- \"");
    } else if (n->kind == NODE_EMPTY && n->text[0] == '~') {
        error_append(err, "; YAML reads ~ alone as nothing, so write the home folder as ~/");
    }
    return false;
}

written_text node_written(const node *text) {
    source_place place = text->place;
    place.column += text->is_verbatim && text->is_quoted;
    return (written_text){text->text, text->count, place, text->is_verbatim};
}

digest node_digest(digest so_far, const node *n) {
    if (n->kind == NODE_TEXT) {
        return digest_add(so_far, n->text, n->count);
    }
    uint64_t items = (uint64_t)node_count(n) * (n->kind == NODE_MAP ? 2 : 1);
    so_far = digest_add_u64(so_far, items << 8 | n->kind);
    for (uint64_t i = 0; i < items; i++) {
        so_far = node_digest(so_far, n->items[i]);
    }
    return so_far;
}
