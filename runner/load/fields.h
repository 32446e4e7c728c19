/* Checks maps against the table of keys, and hands out their values by key. */
#pragma once

#include "load/keys.h"

typedef struct {
    const node *at[KEY_COUNT]; /* NULL where the key is not given */
    key_id alternative;        /* the one that is given, or KEY_COUNT */
} fields;

/* Checks one map: its keys, which of them stand together, and the kinds of their values. An empty
 * node counts as a map with no keys. */
MUST_USE bool fields_read(const node *map, key_group group, fields *out, error *err);

/* Called with each map that passed. */
typedef bool fields_visitor(void *context, key_group group, const fields *f, error *err);

/* Checks the map and all that it holds. */
MUST_USE bool fields_check_tree(const node *map, key_group group, fields_visitor *visit,
                                void *context, error *err);

/* The position of the value among the key's choices; 0 where it is not given. */
uint32_t fields_choice(const fields *f, key_id key);
